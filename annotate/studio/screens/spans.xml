<View className="spanmill-marking">
  <View className="spanmill-top">
    <View className="spanmill-question"><Header value="$question" size="3"/></View>
    <View className="spanmill-controls">
      <View className="spanmill-label">
        <Labels name="answer" toName="context">
          <Label value="Answer" html="答案 Answer" selected="true" background="#35c98b" hotkey="a"/>
        </Labels>
      </View>
      <Choices name="flag" toName="context" choice="single" showInline="true">
        <Choice value="无答案 No answer" alias="no_answer" hotkey="n"/>
        <Choice value="上下文有误 Bad context" alias="bad_context" hotkey="b"/>
      </Choices>
    </View>
    <View className="spanmill-hint">
      <Header size="5" value="拖动标记 Drag to mark · 点击后按 Backspace 删除 Click, then Backspace to delete · Ctrl+Enter 提交 Submit"/>
    </View>
    <View className="spanmill-off">
      <Header size="4" value="标记已关闭，请按 A 键。Marking is off: press A."/>
      <Header size="4" value="一劳永逸 For good: 底栏设置 Settings in the bottom bar → Keep label selected after creating a region"/>
    </View>
  </View>
  <View className="spanmill-context">
    <Text name="context" value="$context" granularity="symbol" showLabels="false"/>
  </View>
</View>
