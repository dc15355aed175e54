//! C and C++ games, with real compilers.

use std::time::{Duration, SystemTime};

use crate::support::{Project, Ran, as_user};

tests![
    a_new_project_goes_from_init_to_goldens_under_ctest needs "c++:host",
    sound_games_conform_with_every_compiler needs "c++:clang-libcxx" "c++:arm64" "c++:i686" "c++:wine",
    a_game_in_c_is_never_played_stale needs "c++:host",
    a_platform_has_the_compiler_and_the_flags_that_it_names needs "c++:clang" "c++:gcc",
];

/// `source` is that of `golden/main.cpp`, or with the language `C` of `golden/main.c`.
pub(crate) fn project(language: &str, source: &str) -> Project {
    let (project, file) = (
        Project::empty(),
        if language == "C" {
            "main.c"
        } else {
            "main.cpp"
        },
    );
    let manifest = format!(
        "cmake_minimum_required(VERSION 3.20)\nproject(golden {language})\n\
         find_package(driftless REQUIRED)\ndriftless_add_adapter(golden {file})\n"
    );
    project
        .write("golden/CMakeLists.txt", &manifest)
        .write(&format!("golden/{file}"), source);
    project
}

fn walk() -> Project {
    let project = project("C", include_str!("fixtures/cpp/walk.c"));
    project.scenario(
        "walk",
        r#""simulation": "walk", "seed": 1, "ticks": 9, "inputs": [{ "tick": 2, "input": { "dx": -3, "runs": true } }]"#,
    );
    project
}

fn a_new_project_goes_from_init_to_goldens_under_ctest() {
    let project = Project::empty();
    project
        .write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.10)\nproject(game C)\nadd_library(rules rules.c)\n",
        )
        .write("rules.c", "int rule;\n");
    project
        .run("check")
        .exits(2)
        .says("has no golden/CMakeLists.txt");
    project.run("init --package rules").exits(0);
    project.run("bless --platform host").exits(0);
    project
        .run("check --platform host")
        .exits(0)
        .says("conforms: 1 scenario");

    let package = project.run("cmake-dir").exits(0).stdout;
    let run = |program, arguments: &str| Ran::of(&mut as_user(program, &project.root, arguments));
    run(
        "cmake",
        &format!("-S golden -B build -Ddriftless_DIR={}", package.trim()),
    )
    .exits(0);
    run("cmake", "--build build").exits(0);
    run("ctest", "--test-dir build")
        .exits(0)
        .says("golden/first")
        .says("100% tests passed");

    project.edit("golden/main.cpp", "? 1 : -1", "? 2 : -1");
    run("cmake", "--build build").exits(0);
    run("ctest", "--test-dir build --output-on-failure")
        .exits(8)
        .says("differs from its golden");
    project.edit("CMakeLists.txt", "rules.c", "lost.c");
    project
        .run("check --platform host")
        .exits(3)
        .says("CMake Error")
        .says("lost.c");
}

fn sound_games_conform_with_every_compiler() {
    let project = project("CXX", include_str!("fixtures/cpp/sound.cpp"));
    project
        .run("platforms add clang-libcxx arm64 i686 wine")
        .exits(0);
    project
        .scenario(
            "kinds",
            r#""simulation": "kinds", "seed": 1, "ticks": 30, "inputs": [{ "tick": 2, "input": "Stop" },
               { "tick": 2, "input": { "Go": { "road": "é", "cards": { "-1": "spades" }, "then": [{ "speed": 0.1 }] } } }]"#,
        )
        .scenario(
            "able",
            r#""simulation": "able", "seed": 1, "ticks": 30, "setup": { "gold": 5 }, "inputs": [{ "tick": 4, "input": 7 }]"#,
        );
    let checked = project.run("check").exits(0).says("conforms: 2 scenarios");
    [
        "wine",
        "restored",
        "rollback",
        "fast-forward",
        "presented",
        "transmitted",
    ]
    .into_iter()
    .fold(checked, Ran::says);

    project.edit("golden/scenarios/able.json", ": 7", ": 70");
    project
        .run("check --platform host able")
        .exits(2)
        .says("too dear");
    project.edit("golden/scenarios/kinds.json", "\"speed\"", "\"sped\"");
    project
        .run("check --platform host kinds")
        .exits(2)
        .says("kinds.json:2")
        .says("unknown field `sped`");
}

fn a_game_in_c_is_never_played_stale() {
    let project = walk();
    project
        .edit("golden/main.c", "2L *", "PACE * STRIDE *")
        .edit("golden/main.c", "#include <stdlib.h>", "#include <stdlib.h>\n#include \"../pace.h\"")
        .write("pace.h", "#define PACE 2\n")
        .edit(
            "golden/CMakeLists.txt",
            "find_package",
            "set(STRIDE 1 CACHE STRING \"\")\nadd_compile_definitions(STRIDE=${STRIDE})\nfind_package",
        );
    project.run("bless").exits(0);

    project.write("pace.h", "#define PACE 3\n");
    let header = std::fs::File::options()
        .write(true)
        .open(project.root.join("pace.h"));
    header
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(3600))
        .unwrap();
    project
        .run("check")
        .exits(1)
        .says("differs from its golden");
    project.write("pace.h", "#define PACE 2\n");
    project.run("check").exits(0);
    project.edit("golden/CMakeLists.txt", "STRIDE 1", "STRIDE 2");
    project.run("check").exits(1).says("raise `rules`");
}

fn a_platform_has_the_compiler_and_the_flags_that_it_names() {
    let project = walk();
    project
        .edit("golden/main.c", "seed % 10", "BONUS")
        .edit("golden/main.c", "#include <stdlib.h>", "#include <stdlib.h>\n#ifndef BONUS\n#define BONUS 0\n#endif")
        .edit("golden/CMakeLists.txt", "find_package", "set(CMAKE_C_FLAGS \"\")\nfind_package")
        .write("platforms/flag.toml", "flags = ['-DBONUS=(1 > 0)']")
        .write("platforms/preset.toml", "preset = 'rich'")
        .write(
            "golden/CMakePresets.json",
            r#"{ "version": 3, "configurePresets": [{ "name": "rich", "cacheVariables": { "CMAKE_C_FLAGS_RELEASE": "-DBONUS=1" } }] }"#,
        );
    project
        .run("check")
        .exits(1)
        .says("differs on flag, preset at tick 0");

    project
        .remove("platforms/flag.toml")
        .remove("platforms/preset.toml")
        .run("platforms add clang")
        .exits(0);
    project.edit(
        "golden/CMakeLists.txt",
        "project(",
        "set(CMAKE_C_COMPILER gcc)\nproject(",
    );
    project.run("check").exits(3).says("gcc, and clang names");
    project.write("platforms/clang.toml", "rustflags = ['-O']");
    project
        .run("check")
        .exits(2)
        .says("`rustflags` is for Rust");
}
