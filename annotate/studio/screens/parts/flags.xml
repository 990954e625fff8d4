<View className="spanmill-flags">
  <Choices name="flag" toName="context" choice="single" showInline="true">
    <Choice value="无答案 No answer" alias="no_answer" hotkey="n"/>
    <Choice value="上下文有误 Bad context" alias="bad_context" hotkey="b"/>
  </Choices>
</View>
