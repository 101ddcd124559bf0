name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Ubuntu has Chromium only as a snap.
    container:
      image: rust:1.95-bookworm
      options: --init --shm-size=1g
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: Swatinem/rust-cache@v2
      - run: make test

  debian:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The packages ask for the library versions that they were built with.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: Swatinem/rust-cache@v2
      - run: make package
      - uses: actions/upload-artifact@v4
        with:
          name: unstuck-Debian
          path: target/packages/*.deb
          if-no-files-found: error

  bundle:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal
      - uses: ilammy/setup-nasm@v1
        if: runner.os == 'Windows'
      - uses: Swatinem/rust-cache@v2
      # Not under Git Bash, whose Perl cannot configure OpenSSL.
      - run: cargo build --locked --release --bins
      - run: tools/bundle
        shell: bash

      - name: Run the programs from the disk image
        if: runner.os == 'macOS'
        run: |
          hdiutil attach -mountpoint "$RUNNER_TEMP/image" target/release/bundle/dmg/*.dmg
          cd "$RUNNER_TEMP/image/Unstuck.app/Contents/MacOS"
          ./unstuck-desktop --version
          ./unstuck migrate

      - name: Install it, and run the service
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          Start-Process (Get-Item target/release/bundle/nsis/*.exe) /S -Wait
          Get-Item "$env:ProgramFiles\Unstuck\unstuck-desktop.exe"
          $env:Path += ";$env:ProgramFiles\Unstuck"
          $env:UNSTUCK_CONFIG = "C:\ProgramData\Unstuck\unstuck.toml"
          New-Item $env:UNSTUCK_CONFIG -Force -Value 'database = "sqlite://ops.db"'
          unstuck service install
          icacls C:\ProgramData\Unstuck /grant "NT SERVICE\unstuck:(OI)(CI)M"
          Start-Service unstuck
          Start-Sleep 10
          if ((unstuck --json list agents | ConvertFrom-Json).state -ne "alive") { throw "No agent is alive" }
          Stop-Service unstuck
          if ((unstuck --json list agents | ConvertFrom-Json).state -ne "stopped") { throw "It did not stop cleanly" }
          unstuck service uninstall

      - uses: actions/upload-artifact@v4
        with:
          name: unstuck-${{ runner.os }}
          path: |
            target/release/bundle/dmg/*.dmg
            target/release/bundle/nsis/*.exe
          if-no-files-found: error
