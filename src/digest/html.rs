//! A digest as HTML. One template serves mail, which has no stylesheets, and the site, which
//! allows no inline styles.

use askama::Template;

use super::Digest;

/// The links at the foot of a mailed digest.
pub struct Footer {
    pub manage: String,
    pub unsubscribe: String,
}

#[derive(Template)]
#[template(path = "digest/body.html", whitespace = "minimize")]
struct Body<'a> {
    digest: &'a Digest,
    is_inline: bool,
}

#[derive(Template)]
#[template(path = "digest/document.html", whitespace = "minimize")]
struct Document<'a> {
    body: Body<'a>,
    footer: Option<&'a Footer>,
}

impl Body<'_> {
    /// The attribute that styles a part. `static/digest.css` has the same parts as classes.
    fn style(&self, part: &str) -> String {
        let style = match part {
            _ if !self.is_inline => return format!("class=\"digest-{part}\""),
            "title" => "font-size:20px;margin:0",
            "warning" => "padding:8px;background:#fff3cd;color:#533f03",
            "heading" => "font-size:17px;margin:24px 0 0;border-bottom:1px solid #ccc",
            "area" => "font-size:14px;margin:14px 0 0",
            "entry" => "margin:10px 0",
            "note" => "font-size:14px;padding-left:14px",
            _ => "font-size:13px;color:#666",
        };
        format!("style=\"{style}\"")
    }
}

impl Digest {
    /// A whole document, with its styles inline.
    pub fn to_html(&self, footer: Option<&Footer>) -> askama::Result<String> {
        Document { body: Body { digest: self, is_inline: true }, footer }.render()
    }

    /// A part of a page of the site.
    pub fn to_html_fragment(&self) -> askama::Result<String> {
        Body { digest: self, is_inline: false }.render()
    }
}
