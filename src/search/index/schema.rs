//! The whole schema of the index.
//!
//! There are three kinds of document:
//!
//! - A **record** has its own text and attributes, the number of its change, and the numbers of
//!   the file diffs that it carries. It is written again only if it changes or moves.
//! - A **change** has its title and attributes, the keys that it is found by, and, stored, the
//!   facts of all its records. It is small, and is written again whenever mail touches it.
//! - A **diff** has the lines of one file's diff. It is written once, however often it is mailed.
//!
//! Queries join the three through dense numbers, which mean nothing outside one index. No text is
//! stored: snippets come from the raw mail.
//!
//! | Field | Record | Change | Diff |
//! |---|---|---|---|
//! | `id` | hash of its id | hash of its id | hash of its content |
//! | `number` | its change's | its own | its own |
//! | `date`, `news` | its date; the last arrival at which it was news | | |
//! | `diffs` | what it carries | | |
//! | `terms` | its attributes | its attributes | that it is one |
//! | `names`, `mentions` | | see `change::Keys` | |
//! | `facts` | | the `Change`, in postcard | |
//! | `words` | prose, quoted, log, hunk | title | added, removed, context, function, file |

use std::sync::LazyLock;

use tantivy::schema::{
    FAST, Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions,
};

pub const TOKENIZER: &str = "code";

pub struct Fields {
    pub schema: Schema,
    pub id: Field,
    pub number: Field,
    pub date: Field,
    pub news: Field,
    pub diffs: Field,
    pub terms: Field,
    pub names: Field,
    pub mentions: Field,
    pub facts: Field,
    pub words: Field,
}

pub static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    // Ranking goes by where a word stands, not by how often, so lengths are not kept.
    let indexed = |tokenizer, detail| {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(tokenizer)
            .set_index_option(detail)
            .set_fieldnorms(false);
        TextOptions::default().set_indexing_options(indexing)
    };
    let key = || tantivy::schema::NumericOptions::default().set_indexed();
    let mut schema = Schema::builder();
    Fields {
        words: schema
            .add_text_field("words", indexed(TOKENIZER, IndexRecordOption::WithFreqsAndPositions)),
        id: schema.add_u64_field("id", key() | FAST),
        number: schema.add_u64_field("number", FAST),
        date: schema.add_u64_field("date", FAST),
        news: schema.add_u64_field("news", FAST),
        diffs: schema.add_u64_field("diffs", FAST),
        terms: schema.add_text_field("terms", indexed("raw", IndexRecordOption::Basic)),
        names: schema.add_u64_field("names", key()),
        mentions: schema.add_u64_field("mentions", key()),
        facts: schema.add_bytes_field("facts", STORED),
        schema: schema.build(),
    }
});
