"""Rule-based processing of English and Chinese text: sentences, entities and reply types."""
