<View className="spanmill-question"><Header value="$question" size="3"/></View>
