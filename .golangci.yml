version: "2"

run:
  timeout: 10m
  build-tags: [chaos, drill, hosts]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # The direction of imports. See "Map of the packages" in docs/architecture.md.
    depguard:
      rules:
        # Domain types and helpers are at the bottom.
        domain:
          list-mode: lax
          files: ["**/internal/domain/**", "**/internal/support/**", "!$test"]
          allow:
            - github.com/simfleet/simfleet/internal/domain
            - github.com/simfleet/simfleet/internal/support
          deny:
            - pkg: github.com/simfleet/simfleet/
        # SimC's formats know nothing of the cluster.
        simc:
          list-mode: lax
          files: ["**/internal/simc/**", "!$test"]
          allow:
            - github.com/simfleet/simfleet/internal/domain
            - github.com/simfleet/simfleet/internal/simc
            - github.com/simfleet/simfleet/internal/support
          deny:
            - pkg: github.com/simfleet/simfleet/
        # The clients of services speak in domain types only.
        clients:
          list-mode: lax
          files: ["**/internal/services/**", "**/internal/api/**", "!$test"]
          allow:
            - github.com/simfleet/simfleet/internal/domain
            - github.com/simfleet/simfleet/internal/support
          deny:
            - pkg: github.com/simfleet/simfleet/
        # The scheduler does no I/O, and knows neither SimC nor the kinds of sim.
        scheduler:
          list-mode: lax
          files: ["**/dispatcher/schedule/**", "**/dispatcher/internal/fairqueue/**", "**/dispatcher/internal/sizing/**", "**/dispatcher/internal/blame/**", "**/dispatcher/internal/nodehealth/**", "**/dispatcher/internal/straggler/**", "**/dispatcher/internal/traffic/**", "!$test"]
          allow:
            - github.com/simfleet/simfleet/internal/domain
            - github.com/simfleet/simfleet/dispatcher/internal/fairqueue
            - github.com/simfleet/simfleet/dispatcher/internal/sizing
            - github.com/simfleet/simfleet/dispatcher/internal/blame
            - github.com/simfleet/simfleet/dispatcher/internal/nodehealth
            - github.com/simfleet/simfleet/dispatcher/internal/straggler
            - github.com/simfleet/simfleet/dispatcher/internal/traffic
          deny:
            - pkg: github.com/simfleet/simfleet/
            - pkg: net/http
            - pkg: os
        # Strategies and the merger call no service, and do not see the scheduler.
        strategies:
          list-mode: lax
          files: ["**/dispatcher/internal/strategy/**", "**/dispatcher/internal/race/**", "**/dispatcher/internal/search/**", "**/merger/**", "!$test"]
          allow:
            - github.com/simfleet/simfleet/internal/domain
            - github.com/simfleet/simfleet/internal/simc
            - github.com/simfleet/simfleet/internal/support
            - github.com/simfleet/simfleet/dispatcher/internal/race
            - github.com/simfleet/simfleet/dispatcher/internal/search
            - github.com/simfleet/simfleet/merger
          deny:
            - pkg: github.com/simfleet/simfleet/
            - pkg: net/http
        # Intake comes before scheduling.
        intake:
          list-mode: lax
          files: ["**/dispatcher/intake/**", "!$test"]
          deny:
            - pkg: github.com/simfleet/simfleet/dispatcher/task
            - pkg: github.com/simfleet/simfleet/dispatcher/schedule
            - pkg: github.com/simfleet/simfleet/dispatcher/internal/leader
            - pkg: github.com/simfleet/simfleet/dispatcher/internal/httpapi
        # Tasks are called by the loop, and never call it.
        tasks:
          list-mode: lax
          files: ["**/dispatcher/task/**", "!$test"]
          deny:
            - pkg: github.com/simfleet/simfleet/dispatcher/intake
            - pkg: github.com/simfleet/simfleet/dispatcher/internal/leader
            - pkg: github.com/simfleet/simfleet/dispatcher/internal/httpapi
        # The loop has no HTTP, and reaches tasks through its own interface.
        leader:
          list-mode: lax
          files: ["**/dispatcher/internal/leader/**", "!$test"]
          deny:
            - pkg: github.com/simfleet/simfleet/dispatcher/internal/httpapi
            - pkg: github.com/simfleet/simfleet/dispatcher/internal/access
            - pkg: github.com/simfleet/simfleet/dispatcher/internal/strategy
            - pkg: github.com/simfleet/simfleet/dispatcher/task
            - pkg: net/http
        # The API reaches the scheduler only through the loop.
        httpapi:
          list-mode: lax
          files: ["**/dispatcher/internal/httpapi/**", "!$test"]
          deny:
            - pkg: github.com/simfleet/simfleet/dispatcher/schedule
            - pkg: github.com/simfleet/simfleet/dispatcher/virtual
        # What runs on a node needs no dispatcher.
        node:
          list-mode: lax
          files: ["**/internal/node/**", "!$test"]
          deny:
            - pkg: github.com/simfleet/simfleet/dispatcher
            - pkg: github.com/simfleet/simfleet/merger
            - pkg: github.com/simfleet/simfleet/internal/commands
            - pkg: github.com/simfleet/simfleet/internal/local
        # Test support stays out of what ships.
        product:
          list-mode: lax
          files: ["$all", "!**/e2e/**", "!**/internal/testsupport/**", "!**/cmd/get-tools/**", "!$test"]
          deny:
            - pkg: github.com/simfleet/simfleet/internal/testsupport
            - pkg: github.com/simfleet/simfleet/e2e
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    rules:
      # A Close that matters, such as that of a written file, is not deferred.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
