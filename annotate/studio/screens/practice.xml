<View className="spanmill-marking">
  <View className="spanmill-top">
    <!-- question -->
    <View className="spanmill-controls">
      <!-- label -->
      <!-- flags -->
    </View>
    <View className="spanmill-hint"><Header size="5" value="示例：绿色的是正确答案，读懂后提交 An example: the green spans are right. Study them, then submit"/></View>
    <!-- marking -->
  </View>
  <View className="spanmill-description spanmill-note"><Header value="$feedback.note" size="5"/></View>
  <!-- context -->
</View>
