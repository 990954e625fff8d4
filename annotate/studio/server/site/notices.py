"""What the server tells annotators, in Chinese and English."""

NOT_YOURS = "这不是你的任务。请从你自己的链接进入。\nThis is not part of your work. Open your own link."
NOT_ON_TEAM = (
    "这个账号已不在团队中，不能继续标注。已提交的工作不会丢失。如有疑问，请把登录邮箱告诉负责人。\n"
    "This account is no longer on the team, so it cannot work here. What you submitted is kept. "
    "If this is a mistake, tell your manager the address that you log in with."
)
LOGGED_OUT = "登录已过期，请重新登录。\nYou are logged out. Log in again."
NO_INVITATION = (
    "这个邀请链接无效或已被收回。请向负责人索取你自己的链接。\n"
    "This invitation is not valid, or has ended. Ask your manager for your own link."
)
WRONG_ADDRESS = (
    "这个邀请不是发给该邮箱的。请填写收到邀请的邮箱。\n"
    "This invitation is not for that address. Type the address that was invited."
)
WRONG_PASSWORD = "邮箱或密码不对。\nThe address or the password is wrong."
TAKEN_BACK = "这道题已被收回。请刷新页面，继续下一题。\nThis task was taken back. Reload the page to go on."
OVERRULED = "负责人已改过这道题，不能再修改。\nYour manager has changed this task, so it cannot be changed again."
NOT_THE_AUTHOR = (
    "没有保存：标注只能由本人修改，否则不会被采用。要改最终答案，请用仲裁。\n"
    "Not saved: work that someone other than its author changed would not count. To change an answer, adjudicate it."
)
UNREADABLE = "无法读取提交的内容，没有保存。\nThe request could not be read, and nothing was saved."
UNSOUND = {
    "no_answer_with_spans": (
        "没有保存：“无答案”和已标记的答案不能同时提交。请删除标记，或取消“无答案”。\n"
        'Not saved: "No answer" cannot go with marked spans. Delete the spans, or untick it.'
    ),
    "undecided": (
        "没有保存：还没有做出选择，或者所选的几项互相矛盾。\n"
        "Not saved: nothing is chosen, or the choices contradict each other."
    ),
}
