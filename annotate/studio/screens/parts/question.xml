<View className="spanmill-question">
  <Header value="$question" size="3"/>
  <View className="spanmill-description"><Header value="$description" size="5"/></View>
</View>
