<View className="spanmill-label">
  <Labels name="answer" toName="context">
    <Label value="Answer" html="答案 Answer" selected="true" background="#35c98b" hotkey="a"/>
  </Labels>
</View>
