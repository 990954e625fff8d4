<View className="spanmill-choosing">
  <View className="spanmill-top">
    <View className="spanmill-question"><Text name="question" value="$question" selectionEnabled="false"/></View>
    <View className="spanmill-hint">
      <Header size="5" value="勾选最能回答问题的上下文，可多选 Tick the contexts that answer the question best · Ctrl+Enter 提交 Submit"/>
    </View>
    <View className="spanmill-notice spanmill-some-and-none">
      <Header size="4" value="“都不合适”不能和其他选项同时提交。请取消其中一个。"/>
      <Header size="4" value="“None of these” cannot go with a context. Untick one or the other."/>
    </View>
  </View>
  <View className="spanmill-description"><Header value="$description" size="5"/></View>
  <Choices name="best" toName="question" value="$candidates" choice="multiple" layout="vertical" required="true" requiredMessage="请至少勾选一项。Tick at least one."/>
</View>
