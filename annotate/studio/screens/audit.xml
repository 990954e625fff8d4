<View className="spanmill-marking">
  <View className="spanmill-top">
    <!-- question -->
    <View className="spanmill-controls">
      <!-- label -->
      <!-- flags -->
    </View>
    <View className="spanmill-hint"><Header size="5" value="抽查：请提交完全正确的答案 An audit: submit the answer that is wholly right"/></View>
    <!-- marking -->
  </View>
  <!-- context -->
</View>
