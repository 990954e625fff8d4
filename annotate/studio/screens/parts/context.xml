<View className="spanmill-context">
  <Text name="context" value="$context" granularity="symbol" showLabels="false"/>
</View>
