//! What the targets in `fuzz/` call. Each panics where a parser does, or where its answer is wrong, and returns
//! whether the input was accepted. They only parse and expand: nothing is launched or sent.

mod arbitrary_schema;
mod files;
mod schemas;
mod templates;
mod wire;

pub use files::{eval_file, load_file};
pub use schemas::schema;
pub use templates::template;
pub use wire::{event_stream, frames};

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn accepts_all(target: fn(&[u8]) -> bool, folder: &str) {
        let seeds: Vec<_> = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap().flatten().collect();
        assert!(!seeds.is_empty());
        for path in seeds.iter().map(|seed| seed.path()) {
            assert!(target(&std::fs::read(&path).unwrap()), "{}", path.display());
        }
    }

    #[test]
    fn every_seed_is_accepted() {
        accepts_all(frames, "fuzz/seeds/frames");
        accepts_all(event_stream, "fuzz/seeds/event_stream");
        accepts_all(schema, "fuzz/seeds/schema");
        accepts_all(eval_file, "fuzz/seeds/eval_file");
        accepts_all(load_file, "fuzz/seeds/load_file");
        accepts_all(template, "fuzz/seeds/template");
    }

    #[test]
    fn broken_text_is_not() {
        for target in [frames, event_stream, schema, eval_file, load_file, template] {
            assert!(!target(b"{{#if\n"));
        }
    }
}
