#!/bin/sh
# Provides what pip cannot, where it is missing: sh scripts/install_system.sh [venv|browser|postgres|compose|promtool|seccomp|openmp|PROGRAM]...
set -eu

have() {
    for program; do command -v "$program" >/dev/null && return 0; done
    return 1
}

give_up() {
    echo "qoelab: please install $1, then run this again." >&2
    exit 1
}

# apt_update WHAT PACKAGE...
apt_update() {
    what=$1
    shift
    have apt-get || give_up "$what"
    sudo=
    if [ "$(id -u)" != 0 ]; then
        have sudo || give_up "$what (as root: apt-get install $*)"
        sudo=sudo
    fi
    echo "Installing $*"
    $sudo apt-get update -qq || echo "Some package lists could not be updated." >&2
}

# apt_install WHAT PACKAGE...
apt_install() {
    apt_update "$@"
    shift
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null ||
        give_up "$what"
}

recent_python() {
    for python in python3 python3.13 python3.12 python3.11; do
        "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return 0
    done
    return 1
}

provide_venv() {
    what="Python 3.11 or later with its venv module"
    recent_python || apt_install "$what" python3 python3-venv ca-certificates
    recent_python || apt_install "$what" python3.11 python3.11-venv # Ubuntu 22.04's python3 is 3.10
    recent_python || give_up "$what"
    "$python" -m venv .venv
}

have_browser() {
    for program in "${QOELAB_CHROME:-}" chromium chromium-browser google-chrome google-chrome-stable chrome \
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" \
        "/Applications/Chromium.app/Contents/MacOS/Chromium"; do
        [ -n "$program" ] && "$program" --version >/dev/null 2>&1 && return 0
    done
    return 1
}

provide_browser() {
    what="Chromium or Google Chrome, and its chromedriver"
    if have_browser; then
        # Only Debian's own Chromium has a driver that is sure to match it.
        if ! have "${QOELAB_CHROMEDRIVER:-chromedriver}" && dpkg -s chromium >/dev/null 2>&1; then
            apt_install "$what" chromium-driver
        fi
    elif grep -qsi '^ID.*ubuntu' /etc/os-release; then
        apt_install "$what" chromium-browser chromium-chromedriver
        have_browser || give_up "Google Chrome (Ubuntu's Chromium is a snap, and snaps do not run here)"
    else
        apt_install "$what" chromium chromium-driver chromium-sandbox
    fi
}

# Taken out of its package, because installing that would start a Prometheus server.
provide_promtool() {
    apt_update "Prometheus's promtool" prometheus
    folder=$(mktemp -d)
    (cd "$folder" && apt-get download -qq prometheus) || give_up "$what"
    dpkg-deb --fsys-tarfile "$folder"/prometheus*.deb | tar -x -C .venv --strip-components=2 ./usr/bin/promtool
    rm -r "$folder"
}

provide_seccomp() {
    [ "$(uname -s)" = Linux ] || return 0
    /sbin/ldconfig -p | grep -q 'libseccomp\.so\.2' || apt_install libseccomp libseccomp2
}

# LightGBM's wheels leave OpenMP to the system.
provide_openmp() {
    if [ "$(uname -s)" = Darwin ]; then
        ls /opt/homebrew/opt/libomp /usr/local/opt/libomp /opt/local/lib/libomp 2>/dev/null | grep -q . ||
            give_up "OpenMP (brew install libomp)"
    else
        /sbin/ldconfig -p | grep -q 'libgomp\.so\.1' || apt_install "OpenMP (libgomp)" libgomp1
    fi
}

for need; do
    case $need in
    venv) provide_venv ;;
    browser) provide_browser ;;
    postgres) have initdb /usr/lib/postgresql/*/bin/initdb || apt_install "PostgreSQL's server" postgresql ;;
    compose) docker compose version >/dev/null 2>&1 || have docker-compose || apt_install "Docker Compose" docker-compose ;;
    promtool) have promtool .venv/bin/promtool || provide_promtool ;;
    seccomp) provide_seccomp ;;
    openmp) provide_openmp ;;
    *) have "$need" || apt_install "$need" "$need" ;;
    esac
done
