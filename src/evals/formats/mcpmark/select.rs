//! Narrows the tasks by `--mcp`, `--task-suite` and `--tasks`.

use super::Flags;
use super::task::Task;
use crate::util::text;
use crate::util::yaml::Problem;

/// Warns of a flag that leaves nothing.
pub fn chosen(mut tasks: Vec<Task>, flags: &Flags, warnings: &mut Vec<Problem>) -> Vec<Task> {
    let mut narrow = |flag: &str, given: Option<&str>, key: fn(&Task) -> String, ways: &[fn(&Task, &str) -> bool]| {
        let Some(wanted) = given.map(str::to_lowercase).filter(|wanted| wanted != "all") else { return };
        let way = ways.iter().find(|matches| tasks.iter().any(|task| matches(task, &wanted)));
        if let (None, Some(first), Some(nearest)) = (way, tasks.first(), text::nearest(&wanted, tasks.iter().map(key)))
        {
            let cause =
                format!("{flag} {wanted} matches neither this task nor those with it; the nearest is {nearest}");
            warnings.push(Problem::new(&first.given, None, cause));
        }
        tasks.retain(|task| way.is_some_and(|matches| matches(task, &wanted)));
    };
    narrow("--mcp", flags.service.as_deref(), |task| task.service.clone(), &[|task, wanted| task.service == wanted]);
    narrow("--task-suite", flags.task_suite.as_deref(), suite, &[|task, wanted| suite(task) == wanted]);
    narrow(
        "--tasks",
        flags.tasks.as_deref(),
        short_name,
        &[
            |task, wanted| task.category.to_lowercase() == wanted,
            |task, wanted| short_name(task) == wanted,
            |task, wanted| task.name().to_lowercase().contains(wanted),
        ],
    );
    tasks
}

fn suite(task: &Task) -> String {
    task.suite.as_deref().unwrap_or("standard").to_lowercase()
}

fn short_name(task: &Task) -> String {
    format!("{}/{}", task.category, task.id).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(flags: Flags) -> (Vec<String>, Vec<Problem>) {
        let task = |(service, suite, category, id): (&str, &str, &str, &str)| Task {
            service: service.into(),
            suite: Some(suite.into()),
            category: category.into(),
            id: id.into(),
            ..Task::default()
        };
        let tasks = [
            ("filesystem", "easy", "logs", "sort"),
            ("filesystem", "standard", "logs", "sort_all"),
            ("postgres", "standard", "shop", "purge_logs"),
        ];
        let mut warnings = Vec::new();
        let chosen = chosen(tasks.map(task).into(), &flags, &mut warnings);
        (chosen.into_iter().map(|task| task.id).collect(), warnings)
    }

    #[test]
    fn a_category_or_a_whole_name_beats_a_part_of_a_name() {
        let named = |filter: &str| choose(Flags { tasks: Some(filter.into()), ..Flags::default() }).0;
        assert_eq!(named("ALL").len(), 3);
        assert_eq!(named("logs"), ["sort", "sort_all"]);
        assert_eq!(named("Logs/Sort"), ["sort"]);
        assert_eq!(named("_"), ["sort_all", "purge_logs"]);
    }

    #[test]
    fn flags_narrow_together_and_a_miss_names_the_nearest() {
        let flags = |service: &str| Flags {
            service: Some(service.into()),
            task_suite: Some("standard".into()),
            ..Flags::default()
        };
        assert_eq!(choose(flags("filesystem")), (vec!["sort_all".to_owned()], Vec::new()));
        let (tasks, warnings) = choose(flags("postgress"));
        assert!(tasks.is_empty());
        assert!(matches!(&warnings[..], [warning] if warning.cause.ends_with("the nearest is postgres")));
    }
}
