//! The calls that build the state which other calls need. They are made again after each restart.

use super::step::Step;

#[derive(Clone, Default)]
pub struct Prelude {
    pub steps: Vec<Step>,
}

impl Prelude {
    pub fn holds(&self, step: &Step) -> bool {
        self.steps.iter().any(|made| made.is_same(step))
    }

    /// Whether the step uses an id that a call of the prelude returned.
    pub fn provides_for(&self, step: &Step) -> bool {
        self.steps.iter().any(|made| step.depends_on(made))
    }

    /// A script of the prelude's calls that came before the step, then the step.
    pub fn up_to(&self, step: &Step) -> Vec<Step> {
        self.steps.iter().take_while(|made| !made.is_same(step)).chain([step]).cloned().collect()
    }

    /// A script of the step, preceded by only the prelude's calls that it or its witness `needs`, directly or not.
    pub fn script_for(&self, step: &Step, witness: Option<&Step>, needs: fn(&Step, &Step) -> bool) -> Vec<Step> {
        let mut script = vec![step.clone()];
        for made in self.up_to(step).into_iter().rev().skip(1) {
            if script.iter().chain(witness).any(|later| needs(later, &made)) {
                script.insert(0, made);
            }
        }
        script
    }
}
