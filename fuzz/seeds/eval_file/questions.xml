<?xml version="1.0"?><!DOCTYPE e>
<e xmlns:n="urn:n"><qa_pair n:id="1"><question>a &amp; &#233;<!-- c --></question><answer><![CDATA[<b>]]></answer></qa_pair>
<qa-pair><anwser/></qa-pair></e>
