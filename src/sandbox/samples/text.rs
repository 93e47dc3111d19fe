//! The text files. None has a word that could be taken for a tool's own report of failure.

/// Name, media type and content.
pub const FILES: [(&str, &str, &str); 10] = [
    ("notes.txt", "text/plain; charset=utf-8", NOTES),
    ("readme.md", "text/markdown; charset=utf-8", README),
    ("docs/guide.md", "text/markdown; charset=utf-8", "# Guide\n\nA sample guide.\n\n## Steps\n\n1. Open\n2. Read\n"),
    ("data.json", "application/json", JSON),
    ("table.csv", "text/csv; charset=utf-8", TABLE),
    ("config.yaml", "application/yaml", "name: sample\nvalue: 1\nitems:\n  - sample\n  - second\n"),
    ("data.xml", "application/xml", XML),
    ("page.html", "text/html; charset=utf-8", PAGE),
    ("script.py", "text/x-python; charset=utf-8", PYTHON),
    ("script.js", "text/javascript; charset=utf-8", JAVASCRIPT),
];

pub const NOTES: &str = "sample text\nsecond line\nthird line\n";

pub const TABLE: &str = "id,name,value\n1,sample,1.5\n2,second,2.5\n3,third,4.25\n";

const README: &str = "# Sample

Some sample text, with **bold** words and a link to the [guide](docs/guide.md).

## Items

- first
- second
";

const JSON: &str = r#"{
  "name": "sample",
  "value": 1,
  "items": [
    {"id": 1, "name": "sample", "value": 1.5},
    {"id": 2, "name": "second", "value": 2.5}
  ]
}
"#;

const XML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<items>
  <item id="1"><name>sample</name><value>1.5</value></item>
  <item id="2"><name>second</name><value>2.5</value></item>
</items>
"#;

const PYTHON: &str = r#"def sample(value):
    """Doubles a number."""
    return value * 2


print(sample(21))
"#;

const JAVASCRIPT: &str = "function sample(value) {
  return value * 2;
}

console.log(sample(21));
";

/// Long enough for article extractors, which drop a page with little prose.
pub const PAGE: &str = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>Sample page</title>
<meta name="description" content="A page of sample text">
<link rel="alternate" type="application/rss+xml" href="feed.xml">
</head>
<body>
<article id="sample" class="sample">
<h1>Sample page</h1>
<p>This is sample text. It describes a small garden, where beans, peas and carrots grow in three long rows, and
where a path of flat stones leads from the gate to a wooden bench under an old apple tree.</p>
<p>In spring the rows are sown, in summer they are watered every evening, and in autumn the harvest is weighed,
written down in a table, and shared among the neighbours who helped with the work.</p>
<p>In winter the garden rests. The tools are cleaned and oiled, the seeds are sorted into paper bags, and a plan
for the next year is drawn at the kitchen table.</p>
<ul>
<li><a href="page.html">This page</a></li>
<li><a href="notes.txt">Notes</a></li>
<li><a href="data.json">Data</a></li>
</ul>
<table><tr><th>name</th><th>value</th></tr><tr><td>sample</td><td>1.5</td></tr></table>
<img src="image.png" alt="A sample image">
<form action="page.html"><input name="sample" type="text"><button type="submit">Send</button></form>
</article>
</body>
</html>
"#;

pub const FEED: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0"><channel>
<title>Sample feed</title><link>http://host.invalid/</link><description>A feed of sample text</description>
<item><title>Sample item</title><link>http://host.invalid/page.html</link><description>sample text</description>
<guid isPermaLink="false">sample</guid><pubDate>Fri, 15 Mar 2024 10:30:00 GMT</pubDate></item>
</channel></rss>
"#;
