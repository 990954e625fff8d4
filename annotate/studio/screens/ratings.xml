<View className="spanmill-rating">
  <View className="spanmill-top">
    <!-- question -->
    <View style="display: none">
      <Labels name="span" toName="answer"><Label value="Answer" background="#35c98b" hotkey="ctrl+alt+a"/></Labels>
    </View>
    <Text name="answer" value="$answer" selectionEnabled="false" showLabels="false"/>
    <View className="spanmill-hint">
      <Header size="5" value="逐个点击绿色的答案并评分，1 很差，5 很好 Click each green span and rate it, from 1 (poor) to 5 (excellent)"/>
    </View>
    <View visibleWhen="region-selected" className="spanmill-controls">
      <View>
        <Header size="5" value="完整性 Completeness"/>
        <Rating name="completeness" toName="answer" maxRating="5" perRegion="true" required="true" requiredMessage="还有没打的分。A score is still missing." hotkey="q"/>
      </View>
      <View>
        <Header size="5" value="正确性 Correctness"/>
        <Rating name="correctness" toName="answer" maxRating="5" perRegion="true" required="true" requiredMessage="还有没打的分。A score is still missing." hotkey="w"/>
      </View>
      <View>
        <Header size="5" value="区分度 Distinctness"/>
        <Rating name="distinctness" toName="answer" maxRating="5" perRegion="true" required="true" requiredMessage="还有没打的分。A score is still missing." hotkey="e"/>
      </View>
    </View>
    <View className="spanmill-controls">
      <Header size="5" value="整体质量 Overall"/>
      <Choices name="overall" toName="answer" choice="single-radio" showInline="true" required="true" requiredMessage="还有没打的分。A score is still missing.">
        <Choice value="1" hotkey="1"/>
        <Choice value="2" hotkey="2"/>
        <Choice value="3" hotkey="3"/>
        <Choice value="4" hotkey="4"/>
        <Choice value="5" hotkey="5"/>
      </Choices>
    </View>
  </View>
  <HyperText name="page" value="$page" inline="true" selectionEnabled="false"/>
</View>
