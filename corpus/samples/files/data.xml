<?xml version="1.0" encoding="UTF-8"?>
<items>
  <item id="1"><name>sample</name><value>1.5</value></item>
  <item id="2"><name>second</name><value>2.5</value></item>
</items>
