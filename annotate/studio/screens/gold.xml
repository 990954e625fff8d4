<View className="spanmill-marking spanmill-adjudicating">
  <View className="spanmill-top">
    <!-- question -->
    <View className="spanmill-controls">
      <!-- label -->
      <!-- flags -->
    </View>
    <!-- marking -->
  </View>
  <View className="spanmill-columns">
    <View>
      <View className="spanmill-hint"><Header size="5" value="你的标记将作为标准答案 Your spans become the gold that people are scored on"/></View>
      <!-- context -->
      <TextArea name="note" toName="context" rows="2" maxSubmissions="1" editable="true" placeholder="说明（可不填） A note on why, optional"/>
    </View>
    <View className="spanmill-everyone">
      <HyperText name="everyone" value="$everyone" inline="true" selectionEnabled="false"/>
    </View>
  </View>
</View>
