<View className="spanmill-choosing">
  <View className="spanmill-top">
    <Text name="question" value="$question" selectionEnabled="false"/>
    <View className="spanmill-hint">
      <Header size="5" value="勾选最能回答问题的上下文，可多选 Tick the contexts that answer the question best · Ctrl+Enter 提交 Submit"/>
    </View>
  </View>
  <Choices name="best" toName="question" value="$candidates" choice="multiple" layout="vertical" required="true"/>
</View>
