//! The tables. Each replaces what lies between `<!-- bench NAME -->` and `<!-- end -->`, and the
//! rest of the page is left as it is. A table with no marker is added at the end.

use std::collections::BTreeSet;
use std::io;

use super::{DETAILS, details};
use crate::contender::Contender;
use crate::family::{Group, Row, show_count};
use crate::results::Measured;
use crate::target::{Target, Verdict};

type Entry<'a> = (Row<'a>, &'a Measured);

const END: &str = "<!-- end -->";

pub fn update(mut page: String, rows: &[Entry]) -> io::Result<String> {
    let of = |group| Vec::from_iter(rows.iter().copied().filter(|one| one.0.family.group == group));
    let groups = [Group::Scheduler, Group::Tcp, Group::Features, Group::Scaling];
    place(&mut page, "setting", &setting(rows))?;
    for group in groups {
        place(&mut page, &group.to_string(), &figures(&of(group)))?;
    }
    place(&mut page, "growth", &growth(&of(Group::Scaling)))?;
    place(&mut page, "costs", &costs(&of(Group::Tcp)))?;
    Ok(page)
}

fn place(page: &mut String, name: &str, content: &str) -> io::Result<()> {
    let marker = format!("<!-- bench {name} -->");
    if !page.contains(&marker) {
        *page += &format!("\n{marker}{END}\n");
    }
    let start = page.find(&marker).expect("it was just added") + marker.len();
    let length = page[start..].find("<!--").filter(|&at| page[start + at..].starts_with(END));
    let length = length.ok_or_else(|| io::Error::other(format!("{marker} has no {END}")))?;
    page.replace_range(start..start + length, &format!("\n{content}"));
    Ok(())
}

fn table(header: Vec<String>, lines: impl IntoIterator<Item = Vec<String>>) -> String {
    let lines = Vec::from_iter(lines);
    if lines.is_empty() {
        return "Not measured.\n".into();
    }
    let rule = vec!["---".into(); header.len()];
    [header, rule]
        .into_iter()
        .chain(lines)
        .map(|cells| format!("| {} |\n", cells.join(" | ")))
        .collect()
}

fn contenders(rows: &[Entry]) -> BTreeSet<Contender> {
    rows.iter().flat_map(|(_, measured)| measured.rounds.keys().copied()).collect()
}

fn header(first: &[&str], contenders: &BTreeSet<Contender>, last: &[&str]) -> Vec<String> {
    let names = |names: &[&str]| Vec::from_iter(names.iter().map(ToString::to_string));
    [names(first), contenders.iter().map(|one| one.label()).collect(), names(last)].concat()
}

fn setting(rows: &[Entry]) -> String {
    let list = |describe: fn(&Measured) -> String, separator| {
        let distinct = BTreeSet::from_iter(rows.iter().map(|(_, measured)| describe(measured)));
        Vec::from_iter(distinct).join(separator)
    };
    format!(
        "Each figure is the median of {} interleaved rounds of {} ms, with its spread. Measured on: {}.\n",
        list(
            |measured| measured.rounds.values().map(Vec::len).max().unwrap_or(0).to_string(),
            " or "
        ),
        list(|measured| measured.round_ms.to_string(), " or "),
        list(|measured| measured.setting.clone(), ". Some rows on: "),
    )
}

fn figures(rows: &[Entry]) -> String {
    let contenders = contenders(rows);
    let line = |&(row, measured): &Entry| {
        let figure =
            |&one| measured.samples(one).map(|samples| samples.to_string().replace(' ', "\u{a0}"));
        let each_target = |show: &dyn Fn(&Target) -> String| {
            Vec::from_iter(row.family.targets.iter().map(show)).join("<br>")
        };
        let mut cells = vec![row.title(), row.family.unit.to_string()];
        cells.extend(contenders.iter().map(figure).map(Option::unwrap_or_default));
        cells.push(each_target(&Target::to_string));
        cells.push(each_target(&|&target| result(row, measured, target)));
        cells
    };
    table(header(&["Workload", "Unit"], &contenders, &["Target", "Reached"]), rows.iter().map(line))
}

/// Our ratios in the order of the columns, with each miss in bold, and the worst verdict.
fn result(row: Row, measured: &Measured, target: Target) -> String {
    let judged =
        measured.rounds.keys().filter_map(|&one| target.judge(measured, row.family.unit, one));
    let show = |(ratio, verdict)| match verdict {
        Verdict::Missed => (format!("**{ratio:.2}x**"), verdict),
        _ => (format!("{ratio:.2}x"), verdict),
    };
    let (ratios, verdicts): (Vec<_>, Vec<_>) = judged.map(show).unzip();
    match verdicts.into_iter().max() {
        None => "not measured".into(),
        Some(verdict) => format!("{}: {verdict}", ratios.join(", ")),
    }
}

/// What an operation costs at the largest size, over what it costs at the smallest.
fn growth(rows: &[Entry]) -> String {
    let contenders = contenders(rows);
    let lines = rows.chunk_by(|a, b| a.1.name == b.1.name).filter_map(|family| {
        let &[(_, small), .., (row, large)] = family else { return None };
        let growth = |&one| Some(large.samples(one)?.median() / small.samples(one)?.median());
        let mut cells = vec![row.title(), show_count(small.size)];
        cells.extend(
            contenders
                .iter()
                .map(growth)
                .map(|it| it.map_or(String::new(), |it| format!("{it:.1}x"))),
        );
        Some(cells)
    });
    table(header(&["Cost of an operation in", "Over its cost at"], &contenders, &[]), lines)
}

/// A table for each of latency, processor time and memory.
fn costs(rows: &[Entry]) -> String {
    let contenders = contenders(rows);
    let one_table = |(index, name): (usize, &str)| {
        let line = |&(row, measured): &Entry| {
            let cell =
                |one| measured.rounds.get(one).map(|_| details(measured, *one)[index].clone());
            let cells = contenders.iter().map(cell).map(Option::unwrap_or_default);
            [row.title()].into_iter().chain(cells).collect()
        };
        table(header(&[name], &contenders, &[]), rows.iter().map(line))
    };
    Vec::from_iter(DETAILS.into_iter().enumerate().map(one_table)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_replace_only_what_is_between_their_markers() {
        let families = crate::families::all();
        let row =
            Row { family: families.iter().find(|one| one.name == "spawn").unwrap(), size: 100 };
        let measured =
            Measured::example("spawn", &[(Contender::Uv, 30.0), (Contender::Smol, 45.0)]);
        let page = "Before.\n<!-- bench scheduler -->\nstale\n<!-- end -->\nAfter.\n";
        let page = update(page.into(), &[(row, &measured)]).unwrap();
        assert!(page.starts_with(
            "Before.\n<!-- bench scheduler -->\n| Workload | Unit | uvio uv | smol |"
        ));
        assert!(
            page.contains("| 2x best peer | **1.50x**: missed |\n<!-- end -->\nAfter.\n"),
            "{page}"
        );
        assert_eq!(update(page.clone(), &[(row, &measured)]).unwrap(), page);
    }

    #[test]
    fn a_marker_without_its_end_swallows_no_prose() {
        let page = "<!-- bench setting -->\nProse.\n<!-- bench tcp -->\n<!-- end -->\n";
        assert!(update(page.into(), &[]).is_err());
    }
}
