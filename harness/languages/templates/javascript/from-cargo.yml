      - uses: actions/cache@v6
        with:
          path: |
            ${{ runner.temp }}/cli
            ~/.cache/driftless/javascript
          key: driftless-js/${{ runner.os }}/${{ runner.arch }}/${{ hashFiles(@DECIDING@) }}
      - name: Install driftless
        run: |
          [ -d "$RUNNER_TEMP/cli/bin" ] || cargo +stable install @SOURCE@ --locked --root "$RUNNER_TEMP/cli"
          echo "$RUNNER_TEMP/cli/bin" >> "$GITHUB_PATH"
