<View className="spanmill-hint">
  <Header size="5" value="拖动标记 Drag to mark · 点击后按 Backspace 删除 Click, then Backspace to delete · Ctrl+Enter 提交 Submit"/>
</View>
<View className="spanmill-notice spanmill-off">
  <Header size="4" value="标记已关闭，请按 A 键。Marking is off: press A."/>
  <Header size="4" value="一劳永逸 For good: 底栏设置 Settings in the bottom bar → Keep label selected after creating a region"/>
</View>
<View className="spanmill-notice spanmill-spans-and-none">
  <Header size="4" value="“无答案”或“上下文有误”不能和已标记的答案同时提交。请删除标记，或取消该项。"/>
  <Header size="4" value="“No answer” and “Bad context” cannot go with marked spans. Delete the spans, or untick it."/>
</View>
