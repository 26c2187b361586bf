<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>urn:listlens:{{ id }}</id>
  <title>listlens: {{ title }}</title>
  <link rel="self" href="{{ base }}{{ own_url }}"/>
  <link rel="alternate" type="text/html" href="{{ base }}{{ page_url }}"/>
  <updated>{{ updated }}</updated>
  <author><name>listlens</name></author>
  {%- for entry in entries %}
  <entry>
    <id>urn:listlens:{{ entry.id }}</id>
    <title>{{ entry.title }}</title>
    {%- if !entry.author.is_empty() %}
    <author><name>{{ entry.author }}</name></author>
    {%- endif %}
    <link href="{{ base }}{{ entry.url }}"/>
    <updated>{{ entry.updated }}</updated>
    <content type="text">{{ entry.text }}</content>
  </entry>
  {%- endfor %}
</feed>
