<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>urn:listlens:{{ "{:016x}"|format(id) }}</id>
  <title>listlens: {{ title }}</title>
  {%- if !caveats.is_empty() %}
  <subtitle>{{ caveats.join(" ") }}</subtitle>
  {%- endif %}
  <link rel="self" type="application/atom+xml" href="{{ site }}{{ own_url }}"/>
  <link rel="first" type="application/atom+xml" href="{{ site }}{{ first_url }}"/>
  {%- if let Some(url) = next_url %}
  <link rel="next" type="application/atom+xml" href="{{ site }}{{ url }}"/>
  {%- endif %}
  <link rel="alternate" type="text/html" href="{{ site }}{{ page_url }}"/>
  <updated>{{ updated }}</updated>
  <author><name>listlens</name></author>
  {%- for entry in entries %}
  <entry>
    <id>urn:listlens:{{ "{:016x}"|format(entry.id) }}</id>
    <title>{{ entry.title }}</title>
    {%- if !entry.author.is_empty() %}
    <author><name>{{ entry.author }}</name></author>
    {%- endif %}
    <link href="{{ site }}{{ entry.url }}"/>
    <updated>{{ entry.updated }}</updated>
    <summary type="text">{{ entry.summary }}</summary>
    <content type="html">{{ entry.html }}</content>
  </entry>
  {%- endfor %}
</feed>
