<View>
  <View className="spanmill-hint">
    <Header size="5" value="请修改上方的现有答案后提交，下面是各人的标注 Correct the spans above and submit; everyone's are below"/>
  </View>
  <HyperText name="everyone" value="$everyone" inline="true" selectionEnabled="false"/>
</View>
