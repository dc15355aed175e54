//! Which states count as alike, by their digests and by their trees.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Mutex;

use driftless::state::State;
use driftless::{Digester, Ordered, Unordered};
use indexmap::{IndexMap, IndexSet};
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

/// The states in each bracket must be alike, and unlike those in every other.
macro_rules! assert_classes {
    ($([$($state:expr),+ $(,)?]),+ $(,)?) => {
        assert_classes(&[$(&[$((stringify!($state), seen(&$state))),+]),+])
    };
}

type Seen = (u64, State);

fn seen(state: &impl Serialize) -> Seen {
    let digest = Digester::default().digest(state).unwrap();
    (digest, State::capture(state).unwrap())
}

fn assert_classes(classes: &[&[(&str, Seen)]]) {
    let members = || {
        (0..)
            .zip(classes)
            .flat_map(|(class, all)| all.iter().map(move |one| (class, one)))
    };
    for (class, (a, (digest, tree))) in members() {
        for (other, (b, seen)) in members() {
            assert_eq!(*digest == seen.0, class == other, "digests of {a} and {b}");
            assert_eq!(*tree == seen.1, class == other, "trees of {a} and {b}");
        }
    }
}

fn set<C: FromIterator<u8>>(members: [u8; 3]) -> C {
    members.into_iter().collect()
}

fn map<C: FromIterator<(u8, u8)>>(keys: [u8; 3]) -> C {
    keys.into_iter().map(|key| (key, 10 * key)).collect()
}

/// Enough entries for several batches, and for no two tables to share an order.
fn table() -> HashMap<u32, String> {
    (0..300).map(|key| (key, key.to_string())).collect()
}

#[test]
fn kinds_count_where_the_bytes_agree() {
    assert_classes! {
        [0_u8], [0_i8], [false], [Some(0_u8)], [(0_u8,)], [Ok::<u8, u8>(0)], [Err::<u8, u8>(0)],
        [0_u32], [0_i32], [0.0_f32], ['\0'], [(0_u16, 0_u16)], [[0_u8; 4], (0_u8, 0_u8, 0_u8, 0_u8)],
        [0_u64, 0_usize], [0_i64, 0_isize], [0.0_f64], [""], [c""], [vec![0_u8; 0], vec![""; 0]],
        [()], [None::<u8>, None::<()>], [Some(())], [Some(None::<u8>)], [std::marker::PhantomData::<u8>],
    };
}

#[test]
fn floats_count_by_their_bits() {
    let nan = |payload: u64| f64::from_bits(0x7ff8 << 48 | payload);
    assert_classes!([0.0], [-0.0], [nan(0), nan(0)], [nan(1)], [-nan(0)]);
}

#[test]
fn it_counts_where_one_part_ends_and_the_next_begins() {
    assert_classes! {
        [("ab", "")], [("a", "b")], [("", "ab")],
        [(vec![1], vec![2, 3])], [(vec![1, 2], vec![3])],
        [(Some(1), None::<i32>)], [(None::<i32>, Some(1))],
        [((1,), 2)], [(1, (2,))], [vec![(); 2]], [vec![(); 3]],
    };
}

#[test]
fn the_order_of_a_hash_table_or_a_b_tree_does_not_count() {
    assert_classes! {
        [set::<HashSet<_>>([1, 2, 3]), set::<HashSet<_>>([3, 2, 1]), set::<BTreeSet<_>>([2, 1, 3])],
        [set::<HashSet<_>>([1, 2, 4])],
        [map::<HashMap<_, _>>([1, 2, 3]), map::<BTreeMap<_, _>>([3, 2, 1])],
        [HashMap::from([(1_u8, 20_u8), (2, 10), (3, 30)])],
        [table(), table(), BTreeMap::from_iter(table())],
    };
}

#[test]
fn the_order_of_a_vec_or_an_index_map_counts() {
    assert_classes! {
        [set::<Vec<_>>([1, 2, 3]), set::<VecDeque<_>>([1, 2, 3]), set::<IndexSet<_>>([1, 2, 3])],
        [set::<Vec<_>>([2, 1, 3]), set::<IndexSet<_>>([2, 1, 3])],
        [map::<IndexMap<_, _>>([1, 2, 3])],
        [map::<IndexMap<_, _>>([2, 1, 3])],
    };
}

#[test]
fn only_the_outermost_type_decides_whether_order_counts() {
    assert_classes! {
        [vec![table(), HashMap::new()], vec![table(), HashMap::new()]],
        [vec![HashMap::new(), table()]],
        [HashSet::from([vec![1, 2], vec![3]]), BTreeSet::from([vec![3], vec![1, 2]])],
        [HashSet::from([vec![2, 1], vec![3]])],
    };
}

#[test]
fn a_wrapper_overrules_the_next_collection_and_no_deeper_one() {
    assert_classes! {
        [Unordered(vec![1, 2]), Unordered(vec![2, 1]), HashSet::from([1, 2])],
        [Unordered(vec![1, 1, 2])], [Unordered(vec![1, 2, 2])], [Unordered(vec![1, 1, 1, 2])],
        [Unordered(Some(vec![2, 1])), Some(HashSet::from([1, 2]))],
        [Unordered(vec![vec![1, 2]])], [Unordered(vec![vec![2, 1]])],
        [Unordered((vec![1, 2],)), (vec![1, 2],)],
        [Ordered(BTreeSet::from([2, 1])), vec![1, 2]],
        [Ordered(map::<BTreeMap<_, _>>([3, 2, 1])), map::<IndexMap<_, _>>([1, 2, 3])],
        [Unordered(map::<IndexMap<_, _>>([3, 2, 1])), map::<HashMap<_, _>>([1, 2, 3])],
    };
}

#[test]
fn an_unordered_array_is_a_set() {
    #[derive(Serialize)]
    struct Hand([u8; 3]);
    #[derive(Serialize)]
    struct Held(HashSet<u8>);
    assert_classes! {
        [Unordered([1, 2]), Unordered(&[2, 1]), Unordered(Box::new([2, 1])), HashSet::from([1, 2])],
        [Unordered([1, 1])], [Unordered([0; 0]), HashSet::<u8>::new()],
        [Unordered(Hand([1, 2, 3])), Unordered(Hand([3, 1, 2])), Held(set([1, 2, 3]))],
        [Unordered([[1, 2], [3, 4]]), Unordered([[3, 4], [1, 2]])], [Unordered([[2, 1], [3, 4]])],
        [Ordered([1, 2]), [1, 2], Unordered((1, 2)), Unordered(&(1, 2))], [Unordered((2, 1))],
    };
}

#[test]
fn an_iterator_over_a_hash_table_is_unordered_until_an_order_is_added() {
    struct Collected<F>(F);
    impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Collected<F> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self.0())
        }
    }
    let (table, one, tree) = (table(), HashSet::from([1]), BTreeSet::from([1, 2, 3]));
    assert_classes! {
        [Collected(|| table.keys().filter(|key| **key < 99).map(|key| key + 1)), BTreeSet::from_iter(1..100_u32)],
        [Collected(|| one.iter().chain(&[2, 3])), Collected(|| tree.iter().copied()), vec![1, 2, 3]],
        [Collected(|| one.iter().chain(&[3, 2]))],
    };
}

#[test]
fn a_collection_that_writes_its_own_elements_is_known_by_its_type() {
    struct TinyHashSet(Vec<u8>);
    impl Serialize for TinyHashSet {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut seq = serializer.serialize_seq(Some(self.0.len()))?;
            self.0
                .iter()
                .try_for_each(|member| seq.serialize_element(member))?;
            seq.end()
        }
    }
    struct StackHashSet(Vec<u8>);
    impl Serialize for StackHashSet {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut members = self.0.iter();
            serializer.collect_seq(std::iter::from_fn(|| members.next()))
        }
    }
    struct VecMap<K, V>(Vec<(K, V)>);
    impl<K: Serialize, V: Serialize> Serialize for VecMap<K, V> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut map = serializer.serialize_map(Some(self.0.len()))?;
            self.0
                .iter()
                .try_for_each(|(key, value)| map.serialize_entry(key, value))?;
            map.end()
        }
    }
    #[derive(Serialize)]
    #[serde(transparent)]
    struct Hidden(VecMap<u8, u8>);
    let (tiny, pairs) = (
        |members| TinyHashSet(set(members)),
        |keys| VecMap(map(keys)),
    );
    assert_classes! {
        [tiny([1, 2, 3]), Box::new(Mutex::new(tiny([3, 2, 1]))), set::<HashSet<_>>([1, 2, 3])],
        [StackHashSet(vec![7, 8]), StackHashSet(vec![8, 7])],
        [Some(tiny([1, 2, 3])), Some(&tiny([2, 1, 3]))],
        [vec![tiny([1, 2, 3]), tiny([4, 5, 6])], vec![tiny([3, 2, 1]), tiny([6, 5, 4])]],
        [pairs([1, 2, 3]), RefCell::new(pairs([1, 2, 3])), map::<IndexMap<_, _>>([1, 2, 3])],
        [pairs([2, 1, 3]), Ordered(Hidden(pairs([2, 1, 3])))],
        [Hidden(pairs([2, 1, 3])), Unordered(pairs([3, 2, 1])), map::<HashMap<_, _>>([1, 2, 3])],
    };
}

#[test]
fn a_flattened_map_is_unordered_unless_it_is_wrapped() {
    #[derive(Serialize)]
    struct Flat<T> {
        #[serde(flatten)]
        rest: T,
    }
    let flat = |keys| Flat {
        rest: map::<IndexMap<_, _>>(keys),
    };
    assert_classes! {
        [flat([1, 2, 3]), flat([3, 2, 1]), map::<HashMap<_, _>>([1, 2, 3])],
        [Ordered(flat([1, 2, 3])), map::<IndexMap<_, _>>([1, 2, 3])],
        [Ordered(flat([3, 2, 1]))],
        [Flat { rest: table() }, table()],
    };
}

#[test]
fn names_of_fields_and_variants_count_but_not_of_types_or_indexes() {
    #[derive(Serialize)]
    enum Old {
        Idle,
        Walk { x: u8, y: u8 },
        Run { x: u8, y: u8 },
    }
    #[derive(Serialize)]
    enum New {
        Run { y: u8, x: u8 },
        Walk { x: u8, y: u8 },
        Idle,
    }
    #[derive(Serialize)]
    struct Gold(u8);
    #[derive(Serialize)]
    struct Coins(u8);
    assert_classes! {
        [Old::Idle, New::Idle],
        [Old::Walk { x: 1, y: 1 }, New::Walk { x: 1, y: 1 }],
        [Old::Run { x: 1, y: 1 }], [New::Run { x: 1, y: 1 }],
        [Gold(1), Coins(1)], [1_u8],
    };
}

#[test]
fn it_counts_which_field_was_skipped() {
    #[derive(Serialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        a: Option<u8>,
        #[serde(skip_serializing_if = "Option::is_none")]
        b: Option<u8>,
    }
    #[derive(Serialize)]
    struct Dense {
        a: Option<u8>,
    }
    assert_classes! {
        [Sparse { a: Some(1), b: None }], [Sparse { a: None, b: Some(1) }],
        [Sparse { a: None, b: None }], [Dense { a: Some(1) }],
    };
}

#[test]
fn text_is_alike_in_whatever_pieces_it_is_written() {
    struct Pieces(&'static str, &'static str);
    impl Serialize for Pieces {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_str(&format_args!("{}{}", self.0, self.1))
        }
    }
    assert_classes!(
        [Pieces("ab", "cde"), Pieces("", "abcde"), "abcde"],
        [Pieces("a", "b")]
    );
}
