<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0"><channel>
<title>Sample feed</title><link>http://host.invalid/</link><description>A feed of sample text</description>
<item><title>Sample item</title><link>http://host.invalid/page.html</link><description>sample text</description>
<guid isPermaLink="false">sample</guid><pubDate>Fri, 15 Mar 2024 10:30:00 GMT</pubDate></item>
</channel></rss>
