<View className="spanmill-marking">
  <View className="spanmill-top">
    <!-- question -->
    <View className="spanmill-controls">
      <!-- label -->
      <!-- flags -->
    </View>
    <!-- marking -->
  </View>
  <!-- context -->
</View>
