//! The validators of a document's parts. Each compiles all that it reaches, so those of one recursive schema can take
//! 30 MB. The process keeps that much; the oldest are dropped, and compiled again if they are needed.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use jsonschema::Validator;
use parking_lot::Mutex;

use super::limits::MAX_COMPILED;

/// `None` within, if the part does not compile.
type Compiled = Arc<Option<Validator>>;
type Slots = Mutex<Vec<Option<Compiled>>>;

static KEPT: Mutex<Kept> = Mutex::new(Kept { queue: VecDeque::new(), subschemas: 0 });

struct Kept {
    /// The document, the part, and how many subschemas that reaches.
    queue: VecDeque<(Weak<Slots>, usize, usize)>,
    subschemas: usize,
}

pub struct Validators {
    slots: Arc<Slots>,
    sizes: Vec<usize>,
}

impl Validators {
    /// For each of the first parts, how many subschemas it reaches. The rest get no validator.
    pub fn new(sizes: Vec<usize>) -> Self {
        Self { slots: Arc::new(Mutex::new(vec![None; sizes.len()])), sizes }
    }

    pub fn get(&self, index: usize, compile: impl FnOnce() -> Option<Validator>) -> Option<Compiled> {
        if let Some(compiled) = self.slots.lock().get(index)? {
            return Some(compiled.clone());
        }
        let compiled = Arc::new(compile());
        self.slots.lock()[index] = Some(compiled.clone());
        let mut kept = KEPT.lock();
        kept.queue.push_back((Arc::downgrade(&self.slots), index, self.sizes[index]));
        kept.subschemas += self.sizes[index];
        while kept.subschemas > MAX_COMPILED
            && let Some((slots, index, size)) = kept.queue.pop_front()
        {
            kept.subschemas -= size;
            slots.upgrade().iter().for_each(|slots| slots.lock()[index] = None);
        }
        Some(compiled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_document_takes_the_room_of_an_earlier_one() {
        let [earlier, later] = [(); 2].map(|()| Validators::new(vec![MAX_COMPILED / 2 + 1]));
        let first = Arc::downgrade(&earlier.get(0, || None).unwrap());
        later.get(0, || None);
        assert!(first.upgrade().is_none());
        assert!(earlier.get(0, || jsonschema::validator_for(&true.into()).ok()).unwrap().is_some());
        assert!(earlier.get(1, || None).is_none());
    }
}
