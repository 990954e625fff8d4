<View className="spanmill-description"><Header value="$description" size="5"/></View>
<View className="spanmill-description spanmill-headings"><Header value="$headings" size="5"/></View>
<View className="spanmill-context">
  <Text name="context" value="$context" granularity="symbol" showLabels="false"/>
</View>
