<View>
  <View className="spanmill-top">
    <View className="spanmill-question"><Header value="$question" size="3"/></View>
    <View className="spanmill-controls">
      <Choices name="verdict" toName="page" choice="single-radio" showInline="true" required="true">
        <Choice value="接受 Accept" alias="accept" hotkey="y"/>
        <Choice value="拒绝 Reject" alias="reject" hotkey="n"/>
      </Choices>
    </View>
    <View className="spanmill-hint">
      <Header size="5" value="高亮部分是否正确、完整地回答了问题？ Do the highlights answer the question, rightly and fully? · Ctrl+Enter 提交 Submit"/>
    </View>
  </View>
  <HyperText name="page" value="$page" inline="true" selectionEnabled="false"/>
</View>
