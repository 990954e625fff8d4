<View>
  <Header size="5" value="各人的标注（上方已填入合并结果，请修改后提交） Everyone's spans (correct the merged ones above, then submit)"/>
  <HyperText name="everyone" value="$everyone" inline="true" selectionEnabled="false"/>
</View>
