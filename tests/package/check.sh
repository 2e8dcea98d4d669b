#!/usr/bin/env bash
# check.sh CHECK SOURCE BUILD CMAKE: uses Weft from outside its checkout, in folders with spaces in their names.
set -euo pipefail
check=$1 source=$2 build=$3 cmake=$4

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix="$work/moved prefix"
cp -R "$source/tests/package/consumer" "$work/my project"
cd "$work/my project"

expect() {
    [[ $1 == "$2" ]] || {
        echo "Got \"$1\", but expected \"$2\"" >&2
        exit 1
    }
}

install_and_move() {
    "$cmake" --install "$build" --prefix "$work/first prefix" >/dev/null
    mv "$work/first prefix" "$prefix"
}

# build_consumer OPTION...
build_consumer() {
    "$cmake" -B build "$@"
    "$cmake" --build build --parallel 2
    build/fall
    expect "$(build/slope)" 30

    # Nothing is translated twice for no reason, but a header that a kernel includes is a reason.
    expect "$("$cmake" --build build | grep -c Translating)" 0
    sed -i 's/FACTOR 3/FACTOR 7/' settings/factor.h
    "$cmake" --build build --parallel 2
    expect "$(build/slope)" 70
}

check_installed_c() {
    install_and_move
    build_consumer -G "Unix Makefiles" -DLANGUAGE=C -DCMAKE_PREFIX_PATH="$prefix"
}

check_installed_cxx() {
    install_and_move
    build_consumer -DLANGUAGE=CXX -DCMAKE_PREFIX_PATH="$prefix"
}

# From a new repository, so that changes which are not yet committed count.
check_fetched() {
    local repository=$work/repository
    mkdir "$repository"
    tar -C "$source" --exclude-tag-all=CMakeCache.txt --exclude='./.*' -cf - . | tar -C "$repository" -xf -
    export GIT_CONFIG_GLOBAL=/dev/null
    unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE # which a Git hook would have set
    git -C "$repository" init --quiet --initial-branch main
    git -C "$repository" add --all
    git -C "$repository" -c user.name=test -c user.email= commit --quiet --message Weft
    build_consumer -DLANGUAGE=CXX -DWEFT_URL="file://$repository" -DWEFT_CUDA=OFF # nvcc would take minutes
}

# save_block PAGE NAME: saves the page's block of code whose first line is a comment that holds only the name.
save_block() {
    awk -v name="$2" '/^```/ { inside = 0 } (($1 == "//" || $1 == "#") && $2 == name && NF == 2) { inside = 1 } inside' \
        "$source/$1" >"$2"
}

check_pkg_config() {
    prefix=$work/moved # the shell splits what pkg-config prints at spaces
    install_and_move
    mv fall.c main.c
    save_block docs/building.md build.sh
    PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name weft.pc)") sh -e build.sh
    ./fall
}

install_with_readme_files() {
    install_and_move
    for name in fall.wf.c main.c CMakeLists.txt; do
        save_block README.md $name
    done
}

# The slope is the sum of dt * (1 - dt / 2)^k for k from 1 to 1000, which is 0.78670.
check_readme() {
    install_with_readme_files
    "$cmake" -B build -DCMAKE_PREFIX_PATH="$prefix"
    "$cmake" --build build --parallel 2
    expect "$(build/fall)" "d height / d speed = 0.787"
}

# gdb stops at the line of the README's kernel that sets v, sees the thread, and steps to the next line.
check_debugger() {
    install_with_readme_files
    "$prefix/bin/weftc" --print-adjoint fall.wf.c | grep step_adjoint
    "$cmake" -B build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_BUILD_TYPE=Debug -DWEFT_CUDA=OFF
    "$cmake" --build build --parallel 2
    local line
    line=$(grep -n 'v\[i\] -=' fall.wf.c | cut -d: -f1)
    gdb -nx -batch -ex "tbreak fall.wf.c:$line" -ex run -ex 'info locals -q ^i_' -ex next build/fall | tee steps
    expect "$(grep -oE '^([0-9]+|i_)' steps | xargs)" "$line i_ $((line + 1))"
    grep -E '^i_[0-9]+ = 0$' steps
}

"check_$check"
