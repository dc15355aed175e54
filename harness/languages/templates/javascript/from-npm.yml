      - name: Install driftless with the other packages
        run: npm ci
