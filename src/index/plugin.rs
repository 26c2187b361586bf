//! Has tantivy write and merge the tables with each segment.

use std::any::Any;

use tantivy::directory::CompositeFile;
use tantivy::index::SegmentComponent;
use tantivy::indexer::doc_id_mapping::DocIdMapping;
use tantivy::plugin::{PluginMergeContext, PluginWriter, PluginWriterContext, SegmentPlugin};
use tantivy::schema::document::ErasedDocument;
use tantivy::schema::{Schema, Value};
use tantivy::termdict::TermDictionary;
use tantivy::{DocId, Result, Segment, SegmentReader, TantivyDocument, TantivyError};

use super::row::Entry;
use super::schema::FIELDS;
use super::tables::{self, Tables};

pub(super) struct TablesPlugin;

impl SegmentPlugin for TablesPlugin {
    fn extensions(&self) -> &[&str] {
        &[tables::EXTENSION]
    }

    fn create_writer(&self, _: &PluginWriterContext) -> Result<Box<dyn PluginWriter>> {
        Ok(Box::<Entries>::default())
    }

    /// The index is not sorted, so a merged segment has the live documents of each in turn.
    fn merge(&self, context: PluginMergeContext) -> Result<()> {
        let sources = context.readers.iter().map(Tables::open).collect::<Result<Vec<_>>>()?;
        let live = sources.iter().zip(context.readers).flat_map(
            |(tables, reader): (&Tables, &SegmentReader)| {
                let docs = (0..reader.max_doc()).filter(|&doc| !reader.is_deleted(doc));
                docs.map(|doc| tables.entry(doc))
            },
        );
        write(live, context.target_segment)
    }
}

#[derive(Default)]
struct Entries {
    encoded: Vec<Box<[u8]>>,
    bytes: usize,
}

impl PluginWriter for Entries {
    fn add_document(&mut self, _: DocId, document: &dyn ErasedDocument, _: &Schema) -> Result<()> {
        let document = document.as_any().downcast_ref::<TantivyDocument>();
        let entry = document.and_then(|document| document.get_first(FIELDS.entry)?.as_custom());
        let entry = entry.ok_or_else(|| TantivyError::InvalidArgument("no entry".to_owned()))?;
        self.bytes += entry.len();
        self.encoded.push(entry.into());
        Ok(())
    }

    fn serialize(self: Box<Self>, segment: &Segment, _: Option<&DocIdMapping>) -> Result<()> {
        write(self.encoded.iter().filter_map(|entry| Entry::decode(entry)), segment)
    }

    fn mem_usage(&self) -> usize {
        self.bytes + size_of_val(&self.encoded[..])
    }

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }
}

/// Plugins run after tantivy's own parts, so the segment's terms can be read.
fn write<'a>(entries: impl Iterator<Item = Entry<'a>> + Clone, segment: &Segment) -> Result<()> {
    let terms = CompositeFile::open(&segment.open_read(SegmentComponent::Terms)?)?;
    let words = terms.open_read(FIELDS.words).map(TermDictionary::open).transpose()?;
    let words = words.unwrap_or_else(TermDictionary::empty);
    Ok(tables::write(entries, &words, segment.open_write(tables::component())?)?)
}
