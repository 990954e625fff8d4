<View className="spanmill-hint spanmill-by-mouse">
  <Header size="5" value="拖动标记 Drag to mark · 点击后按 Backspace 删除 Click, then Backspace to delete · Ctrl+Enter 提交 Submit"/>
</View>
<View className="spanmill-hint spanmill-by-touch">
  <Header size="5" value="手指横划即可标记 Swipe along the words to mark · 点一下标记，再点“删除” Tap a span, then Delete"/>
</View>
<View className="spanmill-notice spanmill-off">
  <Header size="4" value="标记已关闭，请按 A 键。Marking is off: press A."/>
  <Header size="4" value="一劳永逸 For good: 底栏设置 Settings in the bottom bar → Keep label selected after creating a region"/>
</View>
<View className="spanmill-notice spanmill-conflict spanmill-spans-and-none">
  <Header size="4" value="“无答案”和已标记的答案不能同时提交。请删除标记，或不选“无答案”。"/>
  <Header size="4" value="“No answer” cannot go with marked spans. Delete the spans, or do not choose it."/>
</View>
