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
      <View className="spanmill-hint"><Header size="5" value="最终答案：请修改后提交 The final answer: correct it and submit"/></View>
      <!-- context -->
    </View>
    <View className="spanmill-everyone">
      <HyperText name="everyone" value="$everyone" inline="true" selectionEnabled="false"/>
    </View>
  </View>
</View>
