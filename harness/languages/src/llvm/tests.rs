//! Whole comparisons of small programs, written as IR.

use driftless_core::language::changes::{Goal, Tree};

use super::*;

/// `own.NAME` is the user's and `own.NAME$1` a copy of it, `log` logs, and all else is a library's.
struct Plain;

impl Dialect for Plain {
    fn describe(&self, symbol: &str, _: Option<&Path>) -> Description {
        Description {
            identity: symbol.to_owned(),
            name: symbol.to_owned(),
            short: symbol.split('$').next().unwrap().to_owned(),
            origin: if symbol.starts_with("own.") {
                Origin::Own
            } else {
                Origin::Toolchain
            },
            role: if symbol == "log" {
                Role::Formats
            } else {
                Role::Ordinary
            },
            ..Description::default()
        }
    }

    fn is_own(&self, _: &Path) -> bool {
        true
    }

    fn is_source_name(&self, _: &str) -> bool {
        false
    }
}

const PROGRAM: &str = r#"@table = private constant [2 x i8] c"\01\02"
declare void @log(i64)
declare void @panic()
define void @main(ptr %game) {
  call void @own.step(ptr %game)
  ret void
}
define internal void @own.step(ptr %game) {
start:
  %tick = load i64, ptr %game, align 8
  %gold = getelementptr inbounds i8, ptr %game, i64 8
  %low = and i64 %tick, 255
  %is_late = icmp ugt i64 %low, 9
  br i1 %is_late, label %late, label %done
late:
  %at = getelementptr i8, ptr @table, i64 %tick
  %prize = load i8, ptr %at
  store i8 %prize, ptr %gold
  br label %done
done:
  %next = add i64 %tick, 1
  store i64 %next, ptr %game
  ret void
}
"#;

fn compared<T>(old: String, new: String, read: impl FnOnce(Comparison, &Index<'_>) -> T) -> T {
    let texts = [[old], [new]];
    let [old, new] = texts.each_ref().map(|it| Index::new(it, &Plain).unwrap());
    read(compare(&old, &new, &BTreeSet::new()).unwrap(), &new)
}

fn edited(edits: &[(&str, &str)]) -> String {
    let edit = |text: String, (from, to): &(&str, &str)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    };
    edits.iter().fold(PROGRAM.to_owned(), edit)
}

/// With no debug information, all that differs is on one line.
fn difference(edits: &[(&str, &str)]) -> Option<Difference> {
    compared(PROGRAM.into(), edited(edits), |mut it, _| {
        it.differences.pop()
    })
}

fn goals(edits: &[(&str, &str)], tree: Tree) -> Vec<Goal> {
    let difference = difference(edits).unwrap();
    assert_eq!(difference.kind, ChangeKind::Code, "{edits:?}");
    let needs = difference.needs.iter().filter(|it| it.tree == tree);
    BTreeSet::from_iter(needs.map(|it| it.goal))
        .into_iter()
        .collect()
}

#[test]
fn names_logging_and_an_extracted_function_are_no_change() {
    let extracted = "define internal i64 @own.low(i64 %x) {\n  %y = and i64 %x, 255\n  ret i64 %y\n}\ndefine void @main";
    for edits in [
        &[
            ("own.step", "own.advance"),
            ("%tick", "%day"),
            ("@table", "@prizes"),
        ][..],
        &[("icmp ugt i64 %low, 9", "icmp ult i64 9, %low")],
        &[(
            "  %next =",
            "  %shown = mul i64 %tick, 7\n  call void @log(i64 %shown)\n  %next =",
        )],
        &[
            ("and i64 %tick, 255", "call i64 @own.low(i64 %tick)"),
            ("define void @main", extracted),
        ],
    ] {
        assert!(difference(edits).is_none(), "{edits:?}");
    }
}

#[test]
fn a_constant_a_table_and_a_sign_are_values() {
    for edit in [
        ("255", "127"),
        (r"\02", r"\03"),
        ("%tick, 1", "%tick, 2"),
        ("ugt", "sgt"),
    ] {
        assert_eq!(
            difference(&[edit]).unwrap().kind,
            ChangeKind::Value,
            "{edit:?}"
        );
    }
}

#[test]
fn a_new_check_is_a_panic_and_a_removed_one_is_nothing() {
    let check = "  %is_odd = icmp eq i64 %tick, 77\n  br i1 %is_odd, label %fail, label %on\n\
                 fail:\n  call void @panic()\n  unreachable\non:\n  %next =";
    assert_eq!(
        difference(&[("  %next =", check)]).unwrap().kind,
        ChangeKind::Panic
    );
    let removed = compared(edited(&[("  %next =", check)]), PROGRAM.into(), |it, _| {
        it.differences
    });
    assert!(removed.is_empty(), "{removed:?}");
}

#[test]
fn changed_code_must_run_each_way_and_reach_the_state() {
    use Goal::*;
    assert_eq!(
        goals(&[("add i64 %tick", "add i64 %low")], Tree::Working),
        [Ran, State]
    );
    assert_eq!(
        goals(&[("ugt", "uge")], Tree::Working),
        [Ran, Branch, Boundary, Apart, State]
    );
    let swapped = [("label %late, label %done", "label %done, label %late")];
    assert_eq!(goals(&swapped, Tree::Working), [Branch, State]);
    assert!(goals(&[("  store i64 %next, ptr %game\n", "")], Tree::Release).contains(&State));
}

#[test]
fn a_line_that_is_cut_short_causes_no_panic() {
    let lines = Vec::from_iter(PROGRAM.lines());
    for (at, cut) in
        (0..lines.len()).flat_map(|at| (0..lines[at].len()).step_by(3).map(move |cut| (at, cut)))
    {
        let broken = [&lines[..at], &[&lines[at][..cut]], &lines[at + 1..]]
            .concat()
            .join("\n");
        let differences = compared(broken.clone(), broken, |it, _| it.differences);
        assert!(differences.is_empty(), "{at} {cut}");
    }
}

#[test]
fn probes_are_put_around_the_changed_instruction_only() {
    let new = edited(&[("add i64 %tick", "add i64 %low")]);
    let probed = compared(PROGRAM.into(), new.clone(), |it, index| {
        it.new_probes.modules(index).remove(0)
    });
    let lost = Vec::from_iter(new.lines().filter(|line| !probed.contains(line)));
    assert_eq!(lost, ["  %next = add i64 %low, 1"]);
    assert!(
        probed.contains("call void @driftless.tell(i1 true, i32 0)")
            && probed.contains("%next = bitcast i64")
    );
}

#[test]
fn a_function_of_many_instructions_is_compared_whole() {
    let body = |changed: usize| {
        let store = |at: usize| {
            format!(
                "  %p{at} = getelementptr i8, ptr %game, i64 {at}\n  store i32 {}, ptr %p{at}\n",
                at + usize::from(at == changed)
            )
        };
        edited(&[(
            "  %next =",
            &(String::from_iter((0..20_000).map(store)) + "  %next ="),
        )])
    };
    let kinds = compared(body(usize::MAX), body(12_345), |it, _| {
        Vec::from_iter(it.differences.into_iter().map(|it| it.kind))
    });
    assert_eq!(kinds, [ChangeKind::Value]);
}

#[test]
fn loads_may_change_places_with_each_other_but_not_with_a_store() {
    let (a, b) = (
        "  %a = load i64, ptr %game\n",
        "  %b = load i64, ptr %gold\n",
    );
    let store = "  store i64 0, ptr %gold\n";
    let program = |lines: [&str; 3]| {
        let sum = lines.concat() + "  %next = sub i64 %a, %b";
        edited(&[("  %next = add i64 %tick, 1", &sum)])
    };
    let differs = |new| {
        compared(program([store, a, b]), program(new), |it, _| {
            !it.differences.is_empty()
        })
    };
    assert!(!differs([store, b, a]));
    assert!(differs([b, store, a]));
}

#[test]
fn a_comparison_must_be_passed_by_far_on_each_side_that_has_room() {
    let sides = |test: &str| {
        let edit = [("icmp ugt i64 %low, 9", test)];
        let needs = difference(&edit).unwrap().needs.into_iter();
        needs
            .filter(|it| (it.goal, it.tree) == (Goal::Apart, Tree::Working))
            .count()
    };
    assert_eq!(sides("icmp ugt i64 %low, 0"), 1);
    assert_eq!(sides("icmp sgt i64 %low, 0"), 2);
    assert_eq!(sides("icmp ult i64 %low, -1"), 1);
    assert_eq!(sides("icmp ult i64 %low, %tick"), 2);
}

#[test]
fn one_copy_of_a_generic_function_vouches_for_another_only_where_they_do_the_same() {
    let program = |statement: &str, prizes: [u32; 2]| {
        let copy = |copy: usize| {
            format!(
                "define internal void @own.pay${copy}(ptr %game) {{\n  store i64 {}, ptr %game\n  ret void\n}}\n\
                 define internal void @own.turn${copy}(ptr %game) {{\n  call void @own.pay${copy}(ptr %game)\n\
                   call void @save(ptr %game)\n{}  ret void\n}}\n",
                prizes[copy],
                statement.replace('#', &copy.to_string())
            )
        };
        let main = "declare void @save(ptr)\ndefine void @main(ptr %game) {\n  call void @own.turn$0(ptr %game)\n  \
                    call void @own.turn$1(ptr %game)\n  ret void\n}\n";
        [main, &copy(0), &copy(1)].concat()
    };
    let choices = |prizes| {
        let new = program("  call void @own.pay$#(ptr %game)\n", prizes);
        let needs = compared(program("", prizes), new, |mut it, _| {
            it.differences.remove(0).needs
        });
        Vec::from_iter(
            needs
                .iter()
                .filter(|it| it.goal == Goal::Ran)
                .map(|it| it.probes.len()),
        )
    };
    assert_eq!(choices([5, 5]), [2]);
    assert_eq!(choices([5, 6]), [1, 1]);
}

#[test]
fn copies_that_did_different_things_before_do_not_vouch_for_each_other() {
    let program = |callees: [&str; 2]| {
        let turn = |copy: usize| {
            let call = format!("  %prize = call i64 @own.{}()\n", callees[copy]);
            format!(
                "define internal void @own.turn${copy}(ptr %game) {{\n{call}  store i64 %prize, ptr %game\n  ret void\n}}\n"
            )
        };
        let prize =
            |name, gold| format!("define internal i64 @own.{name}() {{\n  ret i64 {gold}\n}}\n");
        let main = "define void @main(ptr %game) {\n  call void @own.turn$0(ptr %game)\n  \
                    call void @own.turn$1(ptr %game)\n  ret void\n}\n";
        let prizes = [prize("low", 5), prize("high", 6), prize("flat", 5)].concat();
        [main, &turn(0), &turn(1), &prizes].concat()
    };
    let needs = compared(program(["low", "high"]), program(["flat"; 2]), |it, _| {
        Vec::from_iter(it.differences.into_iter().flat_map(|it| it.needs))
    });
    let runs = Vec::from_iter(
        needs
            .iter()
            .filter(|it| (it.goal, it.tree) == (Goal::Ran, Tree::Working)),
    );
    assert!(
        runs.len() >= 2 && runs.iter().all(|it| it.probes.len() == 1),
        "{runs:?}"
    );
}

#[test]
fn arms_that_a_new_arm_puts_in_another_order_are_no_change() {
    let arm = |name: &str, first: usize| {
        let store = |at| format!("  store i32 {at}, ptr %game\n");
        format!(
            "{name}:\n{}  br label %done\n",
            String::from_iter((first..first + 4).map(store))
        )
    };
    let program = |ways: &str, more: &str| {
        let switch = format!(
            "switch i64 %tick, label %done [\n    {ways}\n    i64 1, label %one\n    i64 2, label %two\n  ]\n"
        );
        let arms = [&switch, more, &arm("one", 10), &arm("two", 20)].concat();
        edited(&[("br i1 %is_late, label %late, label %done\n", &arms)])
    };
    // It leads into the first arm, which is then listed after the others.
    let new = program(
        "i64 4, label %new\n    i64 3, label %late",
        "new:\n  call void @panic()\n  br label %one\n",
    );
    let changed = |[old, new]: [String; 2]| {
        let texts = [[old], [new]];
        let [old, new] = texts.each_ref().map(|it| Index::new(it, &Plain).unwrap());
        let programs = [(&old, &new), (&new, &old)].map(|it| program::Program::new(it.0, it.1));
        let walk = pairs::walk(&programs).unwrap();
        walk.pairs[0].versions.each_ref().map(|it| it.changed.len())
    };
    assert_eq!(changed([program("i64 3, label %late", ""), new]), [0, 1]);
}
