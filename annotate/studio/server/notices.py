"""What the server tells annotators, in Chinese and English."""

from django.conf import settings

_LOCKOUT_MINUTES = settings.AXES_COOLOFF_TIME.seconds // 60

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
LOCKED_OUT = (
    f"密码错误次数太多。请 {_LOCKOUT_MINUTES} 分钟后再试，或从你自己的邀请链接登录。\n"
    f"Too many wrong passwords. Try again in {_LOCKOUT_MINUTES} minutes, or log in through your own invitation link."
)
WEAK_PASSWORD = "这个密码太短或太简单，请换一个。"
TAKEN_BACK = "这道题已被收回，请继续下一题。\nThis task was taken back. Go on to the next one."
OVERRULED = "负责人已改过这道题，不能再修改。\nYour manager has changed this task, so it cannot be changed again."
NOT_THE_AUTHOR = (
    "没有保存：标注只能由本人修改，否则不会被采用。要改最终答案，请用仲裁。\n"
    "Not saved: work that someone other than its author changed would not count. To change an answer, adjudicate it."
)
UNREADABLE = "无法读取提交的内容，没有保存。\nThe request could not be read, and nothing was saved."
NO_SKIP = "这道题不能跳过。\nThis task cannot be skipped."
NOTHING_WAITS = "这里现在没有任务。\nNothing waits for you here now."
OTHER_SCREEN = (
    "这个项目不是用 spanmill 的界面建立的，无法打开。请告诉负责人。\n"
    "This project cannot be opened here. Ask your manager to make it from the files of `annotate tasks`."
)
FLAG_WITH_SPANS = (
    "没有保存：“无答案”或“上下文有误”不能和已标记的答案同时提交。\n"
    'Not saved: "No answer" and "Bad context" cannot go with marked spans.'
)
UNSOUND = {
    "no_answer_with_spans": FLAG_WITH_SPANS,
    "undecided": (
        "没有保存：还没有做出选择，或者所选的几项互相矛盾。\n"
        "Not saved: nothing is chosen, or the choices contradict each other."
    ),
}
PASSED = "测试已通过，可以给你分配任务了。\nYou are through the test, and can be given work."
STANDINGS = {
    "newcomer": (
        "你的结果正在评定。有了下一步，这个页面会自动显示。\n"
        "Your work so far is being scored. This page shows what comes next by itself."
    ),
    "paused": (
        "你的任务已暂停。已提交的工作不会丢失。请联系负责人。\n"
        "Your work is paused. What you submitted is kept. Please talk to your manager."
    ),
    "failed": (
        "这次测试没有通过，所以没有分配任务。感谢你的参与。如有疑问，请联系负责人。\n"
        "You did not pass the test, so you are given no work. Thank you for taking it. Your manager can tell you more."
    ),
}
