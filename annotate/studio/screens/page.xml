<View className="spanmill-marking spanmill-reviewing">
  <View className="spanmill-top">
    <!-- question -->
    <View className="spanmill-controls">
      <!-- label -->
      <View className="spanmill-verdict">
        <Choices name="verdict" toName="context" choice="single-radio" showInline="true" required="true" requiredMessage="请先选择接受或拒绝。Choose Accept or Reject first.">
          <Choice value="接受 Accept" alias="accept" hotkey="y"/>
          <Choice value="拒绝 Reject" alias="reject" hotkey="r"/>
          <Choice value="无答案 No answer" alias="no_answer" hotkey="n"/>
        </Choices>
      </View>
    </View>
    <View className="spanmill-hint">
      <Header size="5" value="绿色部分是否正确、完整？不对的先改正，再接受 Are the green spans right and complete? Correct them if not, then accept"/>
    </View>
    <!-- marking -->
    <View className="spanmill-notice spanmill-nothing-to-accept">
      <Header size="4" value="没有标记，不能接受。请标出答案，或选“无答案”或“拒绝”。"/>
      <Header size="4" value="There is no span to accept. Mark one, or choose “No answer” or “Reject”."/>
    </View>
  </View>
  <!-- context -->
</View>
