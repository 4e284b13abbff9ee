openapi: 3.0.3
info:
  title: simfleet
  version: "1"
  description: |
    The HTTP API of simfleet's dispatcher. Every replica answers it. Later releases may add fields to
    answers, so ignore those that you do not know. Times are RFC 3339, and errors of figures are
    half-widths of 95% intervals. Names, reasons and logs hold users' text: escape them.
security:
  - nomadToken: []
  - nomadBearer: []
  - {}
tags:
  - {name: sims, description: "Submitting, following and ending sims"}
  - {name: files, description: What a sim has written}
  - {name: cluster, description: For operators}
  - {name: workers, description: "Between simfleet's own parts, and free to change"}
  - {name: page, description: The web page and this file}

paths:
  /v1/sims:
    post:
      operationId: submit
      tags: [sims]
      summary: Submit a sim
      description: |
        Once this has answered 200, the sim survives any crash. With an `id` it is safe to repeat: the same
        input, `smart`, `top`, `target_error`, `iterations` and options of Top Gear are the same sim, in whatever state it has reached.
      parameters:
        - {name: id, in: query, schema: {$ref: "#/components/schemas/ID"}, description: "Random by default. With ACLs, the sim is named TENANT.ID"}
        - {name: smart, in: query, schema: {type: boolean}, description: Race the sets}
        - {name: top, in: query, schema: {type: integer, minimum: 1}, description: How many winners a smart sim or a search has; 1 by default}
        - name: target_error
          in: query
          schema: {type: number, minimum: 0.001, maximum: 100}
          description: The error at which a set stops, in percent
        - name: iterations
          in: query
          schema: {type: integer, format: int32, minimum: 1}
          description: Iterations of each set; with a target error, the most
        - {name: chunk_size, in: query, schema: {type: integer, minimum: 1}, description: A fixed number of sets in each chunk}
        - {name: tier, in: query, schema: {type: string}, description: The tier to queue in}
        - {name: user, in: query, schema: {type: string, maxLength: 128}, description: "Whose share the sim uses. With ACLs, one of the token's tenants"}
        - {name: top_gear, in: query, schema: {type: boolean}, description: Search an addon export's bag items and saved loadouts}
        - {name: lock, in: query, schema: {type: string}, example: "head,trinket1", description: "With `top_gear`, the slots that stay as they are"}
        - {name: leave_out, in: query, schema: {type: string}, description: "With `top_gear`, the items not to try, with commas, as /v1/gear names them"}
        - {name: no_enchant_copy, in: query, schema: {type: boolean}, description: "With `top_gear`, an item without an enchant does not get its slot's"}
        - {name: engine, in: query, schema: {type: string}, description: "The name of the SimC build to run. By default the cluster's default engine, if it has one"}
        - {name: reuse, in: query, schema: {type: boolean}, description: "Count the samples of the tenant's earlier sims again. By default the setting `reuse`"}
        - {name: label, in: query, schema: {type: string, maxLength: 200}, description: A note by which the sim can be found in the history}
        - {name: webhook, in: query, schema: {type: string, maxLength: 2000}, description: "A URL that gets a signed POST when the sim ends. Its host must be in the setting `webhook_hosts`"}
        - {name: input, in: query, schema: {type: string}, description: "The key of an upload, in place of a body"}
        - {name: job, in: query, schema: {type: string}, description: The Nomad dispatch whose stop cancels the sim}
      requestBody: {$ref: "#/components/requestBodies/Input"}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/Malformed"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Refused"}
        "429": {$ref: "#/components/responses/Full"}
        default: {$ref: "#/components/responses/Trouble"}
    get:
      operationId: listSims
      tags: [sims]
      summary: List the live sims that the caller may read, or their history
      description: |
        With none of `state`, `user`, `label`, `since` and `until`, this lists the live sims, oldest first. Without `limit`, the answer
        has them all. Lists of more than 1,000 sims take turns, so a page can come much sooner.

        With any of those it is the history: live and ended sims, newest first, with `winner`, in pages of 50 by default.
        If a filter had to skip much, a page may be short or empty and still have a next one.
      parameters:
        - name: state
          in: query
          schema: {type: string, enum: [all, live, ended, submitting, queued, running, merging, done, failed, cancelled]}
          description: A state, or a group of states
        - {name: user, in: query, schema: {type: string}, description: Only this user's sims}
        - {name: label, in: query, schema: {type: string}, description: "A part of the label, in any case"}
        - {name: since, in: query, schema: {type: string, format: date-time}, description: Only sims submitted at or after this time}
        - {name: until, in: query, schema: {type: string, format: date-time}, description: Only sims submitted before this time}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000}, description: The most sims on the page}
        - {name: after, in: query, schema: {type: string}, description: Where the page starts. Take it from the Link header of the page before}
      responses:
        "200":
          description: The sims, without `result`
          headers:
            Simfleet-Total: {schema: {type: integer}, description: The number of live sims on all pages together. The history has no total}
            Link: {schema: {type: string}, description: 'The next page, as `<URL>; rel="next"`, unless this is the last'}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Status"}}}}
        "400": {$ref: "#/components/responses/Malformed"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/uploads:
    post:
      operationId: upload
      parameters:
        - {name: engine, in: query, schema: {type: string}, description: "The engine whose profiles the input includes, if not the default"}
      tags: [sims]
      summary: Check and store an input for later submissions
      requestBody: {$ref: "#/components/requestBodies/Input"}
      responses:
        "200":
          description: The input is stored
          content: {application/json: {schema: {$ref: "#/components/schemas/Upload"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Refused"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/gear:
    post:
      operationId: listGear
      tags: [sims]
      summary: List what an addon export offers to Top Gear
      parameters:
        - {name: no_enchant_copy, in: query, schema: {type: boolean}, description: "As for a submission. Items that differ only by a missing enchant are then both listed"}
      requestBody: {$ref: "#/components/requestBodies/Input"}
      responses:
        "200":
          description: The groups that have something to try. Other text has none. Nothing is stored
          content: {application/json: {schema: {$ref: "#/components/schemas/Gear"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Refused"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: status
      tags: [sims]
      summary: Describe a sim
      parameters:
        - name: wait
          in: query
          schema: {type: string, example: 10s}
          description: Answer when the sim ends, or after this long. More than 30s counts as 30s
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Trouble"}
    delete:
      operationId: deleteSim
      tags: [sims]
      summary: Delete an ended sim with its files and links, and free its ID
      description: A live sim must be cancelled first. Repeating a call that broke off finishes the deletion, or answers 404 if it had finished.
      responses:
        "200":
          description: The sim is gone
          content: {application/json: {schema: {type: object}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/leaders:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: leaders
      tags: [sims]
      summary: Rank the ten best sets of a live sim so far
      responses:
        "200":
          description: The leaders in the finished chunks
          content: {application/json: {schema: {$ref: "#/components/schemas/Leaders"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/diff/{other}:
    parameters:
      - {$ref: "#/components/parameters/id"}
      - {name: other, in: path, required: true, schema: {type: string}, description: "Sim B, named as `id` is. `id` is sim A, the reference"}
    get:
      operationId: diff
      tags: [sims]
      summary: Compare two sims' inputs and results
      description: The caller must be allowed to read both. If their results cannot be compared, as while one still runs, their inputs still are.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 5000}, description: The most rows in each list; 20 by default. A list of edited sets has 100 at most}
        - {name: tolerance, in: query, schema: {type: number, minimum: 0, maximum: 100}, description: "The loss that `check` lets pass, in percent; 0 by default"}
      responses:
        "200":
          description: What changed from A to B
          content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Refused"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/tail:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: tail
      tags: [sims]
      summary: Show the end of SimC's output
      responses:
        "200":
          description: Up to four running chunks or, if none has output, the chunk that finished last
          content: {application/json: {schema: {type: array, maxItems: 4, items: {$ref: "#/components/schemas/Tail"}}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/notices:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: notices
      tags: [sims]
      summary: List the notices about a sim's input
      responses:
        "200":
          description: The notices that the answer to its submission had. They never change
          content: {application/json: {schema: {type: array, items: {type: string}}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: cancel
      tags: [sims]
      summary: End a live sim, and keep its finished chunks
      description: A sim that has ended stays as it is.
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/retry:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: retry
      tags: [sims]
      summary: Continue a failed or cancelled sim
      description: A live sim stays as it is.
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Refused"}
        "429": {$ref: "#/components/responses/Full"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/files/{name}:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/resultFile"}]
    get:
      operationId: resultFile
      tags: [files]
      summary: Download a result file
      description: "`input.txt` is there from the start, and the others once the sim is done."
      responses:
        "200": {$ref: "#/components/responses/File"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/share:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: share
      tags: [files]
      summary: Get a link to the report that needs no token
      responses:
        "200":
          description: The link, which stays the same until it is revoked
          content: {application/json: {schema: {$ref: "#/components/schemas/Share"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Trouble"}
    delete:
      operationId: revoke
      tags: [files]
      summary: Revoke all links to the report that were given so far
      responses:
        "200":
          description: Those links lead nowhere. Sharing again gives a new one
          content: {application/json: {schema: {type: object}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/shared/{id}/{key}/{name}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
      - {name: key, in: path, required: true, schema: {type: string}}
      - {$ref: "#/components/parameters/resultFile"}
    get:
      operationId: sharedFile
      tags: [files]
      summary: Download a result file by a shared link
      description: A request that accepts `text/html`, as a browser's does, gets any error as a page.
      security: []
      responses:
        "200": {$ref: "#/components/responses/File"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/chunks/{chunk}/{name}:
    parameters:
      - {$ref: "#/components/parameters/id"}
      - {name: chunk, in: path, required: true, schema: {type: integer, minimum: 1}}
      - {name: name, in: path, required: true, schema: {type: string, enum: [input.simc, log.txt, report.json]}}
    get:
      operationId: chunkFile
      tags: [files]
      summary: Download one chunk's input, log or report
      responses:
        "200": {$ref: "#/components/responses/File"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/sims/{id}/log:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: log
      tags: [files]
      summary: Download SimC's output
      responses:
        "200":
          description: The output in each finished chunk, then the end of it in each running one
          content: {text/plain: {schema: {type: string}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/queue:
    get:
      operationId: queue
      tags: [cluster]
      summary: Describe the backlog and the pool
      security: []
      responses:
        "200":
          description: The latest figures
          content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/queue/users:
    get:
      operationId: queueUsers
      tags: [cluster]
      summary: List the users who hold most of the pool
      description: A tenant is told only of itself.
      responses:
        "200":
          description: The latest figures
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueUsers"}}}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/usage:
    get:
      operationId: usage
      tags: [sims]
      summary: Sum up what live and ended sims have cost, by user and day
      description: A tenant sees only itself. Days are in UTC, and a report covers at most 92.
      parameters:
        - {name: since, in: query, schema: {type: string, format: date}, description: The first day. By default 6 days before the last}
        - {name: until, in: query, schema: {type: string, format: date}, description: The last day. By default today}
        - {name: user, in: query, schema: {type: string}, description: Only this user or tenant}
      responses:
        "200":
          description: The sums, and today's budgets
          content: {application/json: {schema: {$ref: "#/components/schemas/UsageReport"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/engines:
    get:
      operationId: engines
      tags: [cluster]
      summary: List the builds of SimC that a sim can name
      responses:
        "200": {$ref: "#/components/responses/Engines"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/engines/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string, example: nightly}}
    put:
      operationId: addEngine
      tags: [cluster]
      summary: Send a build and start its trial, as an operator
      description: The build gets the name once it has run a tiny sim on a node. An earlier addition under the name is stopped.
      parameters:
        - {name: default, in: query, schema: {type: boolean}, description: Also make it the default}
        - {name: timeout, in: query, schema: {type: string, default: 10m}, description: "How long the trial may wait and run, up to 1h"}
      requestBody:
        description: |
          A gzipped tar archive of at most 1,024 MB unpacked. At its top are `simc` and, if need be, shared libraries,
          `profiles/` and `trial.simc`, the input of the trial. Other files are left out.
        required: true
        content: {application/gzip: {}}
      responses:
        "200": {$ref: "#/components/responses/Addition"}
        "400": {$ref: "#/components/responses/Malformed"}
        "409": {$ref: "#/components/responses/EngineRefused"}
        "422": {$ref: "#/components/responses/EngineRefused"}
        default: {$ref: "#/components/responses/Trouble"}
    delete:
      operationId: removeEngine
      tags: [cluster]
      summary: Remove an engine that is not the default and that no live sim uses, as an operator
      responses:
        "200": {$ref: "#/components/responses/Engines"}
        "404": {$ref: "#/components/responses/EngineRefused"}
        "409": {$ref: "#/components/responses/EngineRefused"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/engines/{name}/addition:
    get:
      operationId: addition
      tags: [cluster]
      summary: Follow the latest addition under a name, as an operator
      description: Only the leader that took the build knows it. After a 404, send the build again.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string, example: nightly}}
        - {name: wait, in: query, schema: {type: string, example: 10s}, description: "How long to wait for its end, up to 30s"}
      responses:
        "200": {$ref: "#/components/responses/Addition"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/EngineRefused"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/default-engine:
    put:
      operationId: setDefaultEngine
      tags: [cluster]
      summary: Choose the engine of the sims that name none, as an operator
      requestBody:
        description: The engine's name, or nothing for no default
        content: {text/plain: {schema: {type: string}}}
      responses:
        "200": {$ref: "#/components/responses/Engines"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/EngineRefused"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/settings:
    get:
      operationId: settings
      tags: [cluster]
      summary: Show the settings
      responses:
        "200": {$ref: "#/components/responses/Settings"}
        default: {$ref: "#/components/responses/Trouble"}
    put:
      operationId: replaceSettings
      tags: [cluster]
      summary: Replace all settings, as an operator
      requestBody:
        description: HCL of at most 64 KiB. What it leaves out gets its default
        content: {text/plain: {schema: {type: string}}}
      responses:
        "200": {$ref: "#/components/responses/Settings"}
        "400": {$ref: "#/components/responses/Malformed"}
        "422": {$ref: "#/components/responses/Refused"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/settings/{key}:
    put:
      operationId: changeSetting
      tags: [cluster]
      summary: Change one setting, as an operator
      parameters:
        - {name: key, in: path, required: true, schema: {type: string, example: tier.public.share}}
      requestBody:
        description: The value, without quotes
        required: true
        content: {text/plain: {schema: {type: string}}}
      responses:
        "200": {$ref: "#/components/responses/Settings"}
        "400": {$ref: "#/components/responses/Malformed"}
        "422": {$ref: "#/components/responses/Refused"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/webhook-key:
    get:
      operationId: webhookKey
      tags: [sims]
      summary: Get the public key that verifies webhooks
      description: |
        A webhook's body is an `Event`. As in Standard Webhooks, its header `webhook-signature` is `v1a,` and the base64 of an Ed25519
        signature of `ID.TIMESTAMP.BODY`, where the first two are the headers `webhook-id` and `webhook-timestamp`.
      security: []
      responses:
        "200":
          description: The key
          content: {application/json: {schema: {$ref: "#/components/schemas/WebhookKey"}}}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/health:
    get:
      operationId: health
      tags: [cluster]
      summary: Ask whether a dispatcher leads
      description: The answer is 503 while none does, and while the leader has not reached Nomad or S3 for 10 s.
      security: []
      responses:
        "200":
          description: One does
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        default: {$ref: "#/components/responses/Trouble"}

  /metrics:
    get:
      operationId: metrics
      tags: [cluster]
      summary: Scrape this replica
      description: With ACLs on, only a scrape with an operator's token gets the series by tenant. Any other token counts as none.
      security: []
      responses:
        "200": {description: Prometheus metrics, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/attempts/{attempt}/progress:
    post:
      operationId: progress
      tags: [workers]
      summary: Report a worker's progress
      security: [{ticketToken: []}]
      parameters:
        - {name: attempt, in: path, required: true, schema: {type: string}, description: "SIM.CHUNK.ATTEMPT, from the ticket"}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Progress"}}}
      responses:
        "200":
          description: What the worker should do
          content: {application/json: {schema: {$ref: "#/components/schemas/Directive"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        default: {$ref: "#/components/responses/Trouble"}

  /v1/openapi.yaml:
    get:
      operationId: openapi
      tags: [page]
      summary: This file
      security: []
      responses:
        "200": {description: OpenAPI 3.0, content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Trouble"}

  /:
    get:
      operationId: submitView
      tags: [page]
      summary: The form for a new sim
      security: []
      responses:
        "200": {$ref: "#/components/responses/View"}
        default: {$ref: "#/components/responses/Trouble"}

  /sims/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: simView
      tags: [page]
      summary: The view of one sim
      security: []
      responses:
        "200": {$ref: "#/components/responses/View"}
        default: {$ref: "#/components/responses/Trouble"}

  /queue:
    get:
      operationId: queueView
      tags: [page]
      summary: The view of the queue and the pool
      security: []
      responses:
        "200": {$ref: "#/components/responses/View"}
        default: {$ref: "#/components/responses/Trouble"}

  /history:
    get:
      operationId: historyView
      tags: [page]
      summary: The view of live and ended sims
      security: []
      responses:
        "200": {$ref: "#/components/responses/View"}
        default: {$ref: "#/components/responses/Trouble"}

  /compare:
    get:
      operationId: compareView
      tags: [page]
      summary: The view of what changed from one sim to another
      security: []
      parameters:
        - {name: a, in: query, schema: {type: string}, description: The reference}
        - {name: b, in: query, schema: {type: string}, description: The sim that is compared with it}
      responses:
        "200": {$ref: "#/components/responses/View"}
        default: {$ref: "#/components/responses/Trouble"}

  /usage:
    get:
      operationId: usageView
      tags: [page]
      summary: The view of usage and budgets
      security: []
      responses:
        "200": {$ref: "#/components/responses/View"}
        default: {$ref: "#/components/responses/Trouble"}

  /assets/{name}:
    get:
      operationId: asset
      tags: [page]
      summary: A script, style sheet or picture of the page
      security: []
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The file, content: {text/javascript: {}, text/css: {}, image/svg+xml: {}}}
        "404": {description: There is no such file, content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Trouble"}

components:
  securitySchemes:
    nomadToken:
      type: apiKey
      in: header
      name: X-Nomad-Token
      description: The caller's Nomad token or workload identity. Needed only if Nomad has ACLs on
    nomadBearer:
      type: http
      scheme: bearer
      description: The same token, as a bearer token
    ticketToken:
      type: http
      scheme: bearer
      description: The token in an attempt's ticket

  parameters:
    id:
      name: id
      in: path
      required: true
      schema: {type: string}
      description: |
        A sim's ID, or the job ID of its Nomad dispatch with the slash as %2F. With ACLs, a token of one
        tenant may leave out `TENANT.`, and for a token of several that is a 400.
    resultFile:
      name: name
      in: path
      required: true
      schema: {type: string, enum: [index.html, data.json, data.csv, input.txt, output.txt, ranking.csv, weights.csv, plot.csv, best.simc, simc.html, combat.log]}
      description: Every sim has the first five. `result.files` in its status lists all that it has

  requestBodies:
    Input:
      description: A SimC input in UTF-8 or UTF-16, plain or gzipped. The bytes decide, not the headers
      content: {application/octet-stream: {schema: {type: string, format: binary}}}

  responses:
    Status:
      description: Where the sim stands
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
    Engines:
      description: The engines as they are now
      content: {application/json: {schema: {$ref: "#/components/schemas/Engines"}}}
    Addition:
      description: Where the addition stands
      content: {application/json: {schema: {$ref: "#/components/schemas/Addition"}}}
    EngineRefused:
      description: "404: there is no such engine or addition. 409: it is the default or in use, or there are too many. 422: the archive is no build, or too large"
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Settings:
      description: The settings in force
      content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}
    File:
      description: The file, with the type of its extension. A download that fails half-way breaks the connection
      content: {application/json: {}, text/csv: {}, text/html: {}, text/plain: {}}
    View:
      description: A view. It holds no data, and asks the API for it
      content: {text/html: {}}
    Malformed:
      description: A parameter or the body cannot be read, or is out of range
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: There is no such sim, chunk or file, it has expired, or it is another tenant's
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Conflict:
      description: The sim's state does not allow this, or its ID is taken by another sim
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: The body is larger than the setting `max_input_mb`
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Refused:
      description: The input or the setting is not valid, or the sim is larger than its tier allows
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Full:
      description: The user or the tier has too many live sims, or the user's daily budget is spent
      headers:
        Retry-After: {required: true, schema: {type: integer}, description: "Seconds until a sim should have ended, or the budget renews"}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Trouble:
      description: |
        - 401: the token is missing, unknown or expired.
        - 403: the token does not grant this, a browser sent it for another site, or without ACLs the Host is not allowed.
        - 500: stored data is lost or damaged. Trying again does not help.
        - 503: no dispatcher leads, a service does not answer, or there is no room for an input of this size. Try again.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    ID: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"}

    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: "The cause, for a person to read"}
        retry_after: {type: integer, description: "Seconds to wait before trying again, as in Retry-After"}

    Status:
      type: object
      required: [id, state, options, progress, sets, round, round_sets, round_sets_done, chunks_done]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        state:
          type: string
          enum: [submitting, queued, running, merging, done, failed, cancelled]
          description: The last three are ends. `submitting` is a Nomad dispatch that has yet to hand in its input
        reason: {type: string, description: Why the sim failed or was cancelled}
        rejected: {type: boolean, description: "The sim failed because SimC found fault with its input, which a retry does not change"}
        line: {type: integer, description: "The line of the submitted text that a rejection is about, from 1, if one was found"}
        note: {type: string, description: The latest trouble of a live sim}
        options: {$ref: "#/components/schemas/Options"}
        kind: {type: string, description: What the sim does}
        engine: {$ref: "#/components/schemas/Engine"}
        earlier: {type: boolean, description: "Only in the answer to a submission: it started nothing, because the sim was there already"}
        notices:
          type: array
          items: {type: string}
          description: About the input. Only the answer to a submission has them. Later they have a route of their own, and are among the result's warnings
        retries: {type: integer, description: "How often the sim was retried. The times are those of the last retry"}
        submitted: {type: string, format: date-time}
        started: {type: string, format: date-time}
        ended: {type: string, format: date-time}
        progress: {type: number, minimum: 0, maximum: 1, description: The finished part of all expected work}
        sets: {type: integer}
        round: {type: integer}
        actors: {type: integer, description: "The number of actors, if the sim is split by them. The other counts of sets then count actors"}
        choices: {type: integer, description: "The number of choices, if the sim is a search. `sets` is then 0"}
        groups: {type: integer, description: The number of a search's groups}
        round_sets: {type: integer, description: The sets that this round runs}
        round_sets_done: {type: integer}
        chunks_done: {type: integer}
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}, description: Those in flight}
        queue_position: {type: integer, minimum: 1, description: Among the sims that have not started}
        expected_start: {type: string, format: date-time}
        expected_finish: {type: string, format: date-time}
        usage: {$ref: "#/components/schemas/Usage"}
        winner: {$ref: "#/components/schemas/Winner"}
        webhook: {$ref: "#/components/schemas/Delivery"}
        result: {$ref: "#/components/schemas/Summary"}

    Engine:
      type: object
      description: The build of SimC that a sim is pinned to
      required: [name, hash]
      properties:
        name: {type: string, description: What the build was called when the sim was submitted}
        hash: {type: string, description: Identifies the build's files}
        platform: {type: string, example: linux/amd64}
        trial: {type: boolean, description: The sim decides whether the build is added}

    Engines:
      type: object
      required: [engines]
      properties:
        default: {type: string, description: "The engine of a sim that names none. Without one, such a sim runs on each node's own SimC"}
        engines: {type: array, maxItems: 64, items: {$ref: "#/components/schemas/StoredEngine"}, description: Sorted by name}

    StoredEngine:
      type: object
      required: [name, hash, platform, bytes, libraries, profiles]
      properties:
        name: {type: string}
        hash: {type: string, description: Identifies the build's files}
        platform: {type: string, example: linux/amd64}
        version: {type: string, description: How the build described itself in its trial}
        bytes: {type: integer, format: int64, description: What the program and its libraries take on a node}
        libraries: {type: integer}
        profiles: {type: integer}
        added: {type: string, format: date-time}

    Addition:
      type: object
      description: A build on its way to becoming an engine
      required: [state, engine]
      properties:
        state: {type: string, enum: [trying, added, refused]}
        engine: {$ref: "#/components/schemas/StoredEngine"}
        trial: {type: string, description: The ID of the latest trial sim}
        reason: {type: string, description: Why the build was refused}
        replaced: {type: string, description: The hash of another build that had the name before}

    Usage:
      type: object
      description: An amount of the pool's work. A sim's counts from its submission or last retry
      required: [node_seconds, iterations]
      properties:
        node_seconds: {type: number, description: "The time for which attempts held a slot, whether or not their results count"}
        iterations: {type: integer, format: int64, description: The fights that were simulated for results that count}

    UsageReport:
      type: object
      required: [since, until, days, users, budgets]
      properties:
        since: {type: string, format: date}
        until: {type: string, format: date}
        days: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/DayUsage"}, description: "The newest first, and within a day the costliest"}
        users: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/UserUsage"}, description: "The sums over all days, the costliest first"}
        budgets: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Budget"}}
        truncated: {type: boolean, description: The oldest days or the cheapest users did not fit}

    DayUsage:
      type: object
      required: [day, user, tier, sims, node_seconds, iterations]
      properties:
        day: {type: string, format: date}
        user: {type: string}
        tier: {type: string}
        sims: {type: integer, description: Those submitted on that day}
        node_seconds: {type: number}
        iterations: {type: integer, format: int64}

    UserUsage:
      type: object
      required: [user, tier, sims, node_seconds, iterations]
      properties:
        user: {type: string}
        tier: {type: string}
        sims: {type: integer}
        node_seconds: {type: number}
        iterations: {type: integer, format: int64}

    Budget:
      type: object
      description: How much of the tier's `daily_node_seconds` a user has spent today
      required: [user, tier, limit_node_seconds, used_node_seconds, renews]
      properties:
        user: {type: string}
        tier: {type: string}
        limit_node_seconds: {type: integer}
        used_node_seconds: {type: number}
        renews: {type: string, format: date-time}

    Winner:
      type: object
      description: The best of a done sim's ranking. Only the history has it
      required: [name]
      properties:
        name: {type: string}
        gain: {type: number, description: "Over the baseline, in percent, if that is known"}
        gain_error: {type: number, description: Absent if it is unknown}
        keep_baseline: {type: boolean, description: The winner is not clearly better than the baseline}

    Options:
      type: object
      description: The parameters of the submission, with their defaults filled in
      properties:
        smart: {type: boolean}
        top: {type: integer}
        target_error: {type: number}
        iterations: {type: integer}
        chunk_size: {type: integer}
        tier: {type: string}
        user: {type: string}
        top_gear: {type: boolean}
        lock: {type: string}
        leave_out: {type: string}
        no_enchant_copy: {type: boolean}
        engine: {type: string, description: "The name that the caller gave, if any"}
        reuse: {type: boolean, description: Reuse is in effect}
        label: {type: string}
        webhook: {type: string}

    Attempt:
      type: object
      description: One dispatch of a chunk
      required: [chunk, attempt, running, sets, progress]
      properties:
        chunk: {type: integer, minimum: 1}
        attempt: {type: integer, minimum: 1}
        running: {type: boolean, description: False while it waits for a slot}
        node: {type: string}
        sets: {type: integer}
        baseline: {type: boolean, description: The chunk runs the full baseline}
        progress: {type: number, minimum: 0, maximum: 1}

    Summary:
      type: object
      description: The head of the result of a sim that is done
      required: [metric, lower_is_better, top, total_sets, failed_count, failed_sets, warnings]
      properties:
        metric: {type: string, example: dps}
        lower_is_better: {type: boolean}
        baseline: {$ref: "#/components/schemas/Row"}
        top: {type: array, items: {$ref: "#/components/schemas/Row"}, description: The start of the ranking}
        of_actors: {type: boolean, description: "The rows and counts are of actors, and the baseline is one of them"}
        actors: {$ref: "#/components/schemas/Summary"}
        verdict: {type: string, description: "What the player should change, in a sentence or two"}
        search: {$ref: "#/components/schemas/Search"}
        scenarios:
          type: array
          description: "The fights, if the sim has scenarios. A row's `gain` is then its score, and its `mean` is the baseline's, changed by that score"
          items: {$ref: "#/components/schemas/Scenario"}
        keep_baseline: {type: boolean, description: No set is clearly better than the baseline}
        reuse: {$ref: "#/components/schemas/Reuse"}
        stand_in: {type: boolean, description: "The stand-in engine ran some of the sim, so its numbers are made up"}
        total_sets: {type: integer, description: Failed sets count too}
        failed_count: {type: integer}
        failed_sets: {type: array, maxItems: 20, items: {$ref: "#/components/schemas/FailedSet"}}
        warnings: {type: array, items: {type: string}}
        details: {$ref: "#/components/schemas/Details"}
        files: {type: array, items: {type: string}, description: The names of the sim's result files}

    Reuse:
      type: object
      description: Present if the sim looked for samples of earlier sims
      required: [iterations, share]
      properties:
        iterations: {type: integer, description: Those of the sets and the baseline that were reused}
        share: {type: number, minimum: 0, maximum: 1, description: Their part of all iterations in the result}

    Row:
      type: object
      required: [name, mean, error, gain, gain_error, iterations]
      properties:
        name: {type: string, description: A very long one is cut short}
        mean: {type: number}
        error: {type: number}
        gain: {type: number, description: "Percent over the baseline; positive is better for any metric, and 0 without a baseline"}
        gain_error: {type: number}
        iterations: {type: integer}
        round: {type: integer, description: The last round of a smart sim that the set was in}
        eliminated: {type: boolean, description: A smart sim dropped the set early}
        scenarios: {type: array, items: {$ref: "#/components/schemas/InScenario"}, description: "The row's result in each of the sim's scenarios, in their order"}
        sidegrade: {type: boolean, description: "In a smart sim, the set ties with the winner"}
        option_ignored: {type: boolean, description: "SimC did not know one of the set's options, and ran the set without it"}
        error_unknown: {type: boolean, description: "SimC gave no deviation, so `error` means nothing"}
        gain_error_unknown: {type: boolean, description: "The set's or the baseline's error is unknown, so `gain_error` means nothing"}
        winner: {type: boolean, description: "The best set, or in a smart sim one of the `top` best"}

    Scenario:
      type: object
      required: [name, weight]
      properties:
        name: {type: string}
        weight: {type: number, description: Its part in the score; the weights add up to 1}

    InScenario:
      type: object
      description: A row's result in one scenario. The figures are as in Row
      required: [scenario, mean, error, gain, gain_error, iterations]
      properties:
        scenario: {type: string}
        mean: {type: number}
        error: {type: number}
        gain: {type: number, description: Percent over the baseline in this scenario}
        gain_error: {type: number}
        iterations: {type: integer}
        error_unknown: {type: boolean}
        gain_error_unknown: {type: boolean}

    Search:
      type: object
      description: What a search has found beyond its ranking
      required: [scope, simulated, possible, best, runners_up, swaps, total_swaps]
      properties:
        scope: {type: string, description: "How much of the space was simulated, in a sentence"}
        simulated: {type: integer}
        possible: {type: string, description: "The number of legal combinations, in decimal"}
        best: {type: array, items: {type: string}, description: The choices of the best combination}
        runners_up: {type: array, items: {$ref: "#/components/schemas/Alternative"}}
        swaps: {type: array, items: {$ref: "#/components/schemas/Alternative"}, description: "The best ten changes of one group. `data.json` has all"}
        total_swaps: {type: integer}

    Alternative:
      type: object
      description: A combination, told by how it differs from the best
      required: [difference, error, measured]
      properties:
        set: {type: string, description: "Its name in the ranking, for a runner-up"}
        takes: {type: array, items: {type: string}}
        drops: {type: array, items: {type: string}}
        difference: {type: number, description: "Percent of the best combination's mean; negative is worse"}
        error: {type: number}
        measured: {type: boolean, description: "False for the model's estimate"}

    Details:
      type: object
      description: The baseline's results beyond its mean. Errors are half-widths of 95% intervals, and are left out where unknown
      properties:
        abilities: {type: array, maxItems: 10, items: {$ref: "#/components/schemas/Ability"}, description: In a sim of one actor without sets}
        weights: {type: array, maxItems: 50, items: {$ref: "#/components/schemas/Weights"}}
        plots: {type: array, items: {$ref: "#/components/schemas/Plot"}, description: "At most 1,000 points in all"}
        partial: {type: boolean, description: Some weights or plots are only in the result files}

    Ability:
      type: object
      required: [name, percent, executes]
      properties:
        name: {type: string}
        pet: {type: string}
        percent: {type: number, description: Its part of all damage of the actor and its pets}
        executes: {type: number, description: In one fight}

    Weights:
      type: object
      required: [actor, metric, stats]
      properties:
        actor: {type: string}
        metric: {type: string, example: dps}
        main_stat: {type: string, example: Int}
        normalized: {type: boolean, description: SimC gave only weights that it had divided by the main stat's}
        stats: {type: array, items: {$ref: "#/components/schemas/Weight"}, description: The largest first}
        pawn: {type: string, description: The weights as the Pawn addon imports them}

    Weight:
      type: object
      required: [stat, value]
      properties:
        stat: {type: string, example: Haste}
        value: {type: number, description: The change in the metric from one point of the stat}
        error: {type: number}
        relative: {type: number, description: The value over the main stat's}

    Plot:
      type: object
      required: [actor, metric, stats, points]
      properties:
        actor: {type: string}
        metric: {type: string, example: dps}
        stats: {type: array, items: {type: string}, description: "One stat, or several in a reforge plot"}
        points: {type: array, items: {$ref: "#/components/schemas/PlotPoint"}}

    PlotPoint:
      type: object
      required: [amounts, mean]
      properties:
        amounts: {type: array, items: {type: number}, description: What was added to each of the plot's stats}
        mean: {type: number}
        error: {type: number}

    FailedSet:
      type: object
      required: [name, error]
      properties:
        name: {type: string}
        error: {type: string}

    Leaders:
      type: object
      required: [metric, lower_is_better, chunks, sets, top]
      properties:
        metric: {type: string, example: dps}
        lower_is_better: {type: boolean}
        chunks: {type: integer, description: The finished chunks behind the figures. Ask again while it trails `chunks_done`}
        of_actors: {type: boolean, description: "The rows are of actors, and the baseline is one of them"}
        sets: {type: integer, description: Those that have figures and have not failed}
        baseline: {$ref: "#/components/schemas/Leader"}
        top: {type: array, maxItems: 10, items: {$ref: "#/components/schemas/Leader"}}

    Leader:
      type: object
      required: [name, mean, error]
      properties:
        name: {type: string, description: A very long one is cut short}
        mean: {type: number}
        error: {type: number}

    Tail:
      type: object
      required: [chunk, node, running, text]
      properties:
        chunk: {type: integer, minimum: 1}
        node: {type: string}
        running: {type: boolean}
        text: {type: string, description: At most the last 4 KiB}

    Gear:
      type: object
      required: [groups]
      properties:
        groups: {type: array, items: {$ref: "#/components/schemas/GearGroup"}}

    GearGroup:
      type: object
      description: A slot, a pair of slots, or the talents
      required: [name, slots, items]
      properties:
        name: {type: string, example: trinket}
        slots: {type: array, items: {$ref: "#/components/schemas/GearSlot"}}
        items: {type: array, items: {type: string}, description: "The items or loadouts to try, by the names that `leave_out` takes"}

    GearSlot:
      type: object
      required: [name]
      properties:
        name: {type: string, example: trinket1, description: The name that `lock` takes}
        worn: {type: string, description: "The name of its item, unless it is empty"}

    Delivery:
      type: object
      description: How the webhook of an ended sim has fared. Lists leave it out
      required: [id, state, tries]
      properties:
        id: {type: string, description: "The header `webhook-id`, the same in every try"}
        state: {type: string, enum: [pending, delivered, failed]}
        tries: {type: integer}
        last_try: {type: string, format: date-time}
        next_try: {type: string, format: date-time}
        error: {type: string, description: Why the last try failed}

    WebhookKey:
      type: object
      required: [public_key]
      properties:
        public_key: {type: string, description: "`whpk_` and the 32 bytes of an Ed25519 key in base64"}

    Event:
      type: object
      description: The body of a webhook
      required: [type, timestamp, data]
      properties:
        type: {type: string, enum: [sim.done, sim.failed, sim.cancelled]}
        timestamp: {type: string, format: date-time, description: When the sim ended}
        data: {$ref: "#/components/schemas/EndedSim"}

    EndedSim:
      type: object
      required: [id, user, url_sha256, state, retries, submitted, stand_in]
      properties:
        id: {type: string}
        user: {type: string}
        label: {type: string}
        url_sha256: {type: string, description: "The SHA-256 of the webhook's URL as it was submitted, in hex"}
        state: {type: string, enum: [done, failed, cancelled]}
        reason: {type: string}
        retries: {type: integer, description: How often the sim was continued after it had ended}
        submitted: {type: string, format: date-time}
        engine: {$ref: "#/components/schemas/Engine"}
        stand_in: {type: boolean, nullable: true, description: "Whether the numbers are made up, or null if the sim has no result"}
        winner: {$ref: "#/components/schemas/Winner"}
        verdict: {type: string}
        failed_count: {type: integer, description: The sets that failed}

    Upload:
      type: object
      required: [key]
      properties:
        key: {type: string, description: For a submission's `input`}

    Diff:
      type: object
      required: [a, b, stand_in, input, verdict, check, notes]
      properties:
        a: {$ref: "#/components/schemas/DiffSim"}
        b: {$ref: "#/components/schemas/DiffSim"}
        stand_in: {type: boolean, description: "Either ran on the stand-in engine, whose numbers are made up"}
        input: {$ref: "#/components/schemas/InputDiff"}
        incomparable: {type: string, description: Why no results are compared}
        metric: {type: string}
        lower_is_better: {type: boolean}
        dependent: {type: boolean, description: "The sims may have samples in common, so the errors of the changes are too large"}
        baseline: {$ref: "#/components/schemas/Change"}
        scenarios: {type: array, items: {$ref: "#/components/schemas/Change"}, description: The baseline's change in each scenario}
        actors: {$ref: "#/components/schemas/Changes"}
        sets: {$ref: "#/components/schemas/Changes"}
        verdict: {type: string, description: The results in a sentence or two}
        check: {$ref: "#/components/schemas/DiffCheck"}
        notes: {type: array, items: {type: string}, description: What to know before trusting the figures}

    DiffSim:
      type: object
      required: [id, state, submitted]
      properties:
        id: {type: string}
        state: {type: string, description: As in a Status}
        label: {type: string}
        engine: {$ref: "#/components/schemas/Engine"}
        submitted: {type: string, format: date-time}
        stand_in: {type: boolean}

    InputDiff:
      type: object
      description: "`base` is of all lines outside the sets. A changed set has kept its name but not its options, and a renamed one the reverse"
      required: [same, options, base, added, removed, changed, renamed]
      properties:
        same: {type: boolean, description: Nothing differs}
        options: {type: array, items: {$ref: "#/components/schemas/OptionChange"}, description: "The engine, and the options that affect a result"}
        base: {$ref: "#/components/schemas/LineDiff"}
        added: {$ref: "#/components/schemas/SetEdits"}
        removed: {$ref: "#/components/schemas/SetEdits"}
        changed: {$ref: "#/components/schemas/SetEdits"}
        renamed: {$ref: "#/components/schemas/SetEdits"}

    OptionChange:
      type: object
      description: A value is empty if the option was not given
      required: [name, a, b]
      properties:
        name: {type: string, example: target-error}
        a: {type: string}
        b: {type: string}

    LineDiff:
      type: object
      required: [added, removed, hunks]
      properties:
        added: {type: integer, description: "Lines, listed or not"}
        removed: {type: integer}
        hunks: {type: array, items: {type: array, items: {$ref: "#/components/schemas/DiffLine"}}, description: "Runs of changed lines, with a few unchanged ones around them"}
        cut: {type: boolean, description: "There are, or may be, more changes than are listed"}

    DiffLine:
      type: object
      required: [mark, text]
      properties:
        mark: {type: string, enum: ["-", "+", " "], description: "Only in A, only in B, or in both"}
        text: {type: string, description: "One option, or one action of an action list"}

    SetEdits:
      type: object
      required: [total, sets]
      properties:
        total: {type: integer}
        sets: {type: array, items: {$ref: "#/components/schemas/SetEdit"}, description: "The first few, in the order of the input"}

    SetEdit:
      type: object
      required: [name, options]
      properties:
        name: {type: string}
        was: {type: string, description: A renamed set's name in A}
        options: {$ref: "#/components/schemas/LineDiff"}

    Changes:
      type: object
      description: The sets, or the actors, that both sims have
      required: [compared, failed, better, worse, unknown, only_a, only_b, rows]
      properties:
        compared: {type: integer, description: Those with a result in both sims}
        failed: {type: integer, description: The others}
        better: {type: integer}
        worse: {type: integer}
        unknown: {type: integer}
        only_a: {type: integer, description: Those that B lacks}
        only_b: {type: integer}
        rows: {type: array, items: {$ref: "#/components/schemas/Change"}, description: "The clear changes, largest first, and then the others, up to `limit`"}

    Change:
      type: object
      required: [name, a, b, outcome]
      properties:
        name: {type: string}
        was: {type: string, description: "Its name in A, if that is another"}
        options_changed: {type: boolean}
        a: {$ref: "#/components/schemas/Figure"}
        b: {$ref: "#/components/schemas/Figure"}
        percent: {type: number, description: "How much better B is, in percent of A, for every metric. Absent if A's mean is 0"}
        percent_error: {type: number, description: Absent if it is unknown}
        outcome:
          type: string
          enum: [better, worse, maybe_luck, within_error, unknown]
          description: "`maybe_luck` is beyond its own error, but no further than one of so many equal sets could be"

    Figure:
      type: object
      description: A result in one sim. One over several scenarios has no mean, error or gain
      required: [iterations]
      properties:
        mean: {type: number}
        error: {type: number, description: Absent if it is unknown}
        gain: {type: number, description: "A set's gain over the baseline of its own sim, in percent"}
        iterations: {type: integer, description: "With scenarios, of the one with the fewest"}
        eliminated: {type: boolean}

    DiffCheck:
      type: object
      description: Whether B's baseline, or any common actor if there are several, has lost more than the tolerance and its error together
      required: [tolerance, result, reason]
      properties:
        tolerance: {type: number}
        result: {type: string, enum: [passed, worse, unknown]}
        reason: {type: string}

    Share:
      type: object
      required: [path]
      properties:
        path: {type: string, example: /v1/shared/gear/KEY/index.html, description: The report's path at any replica}
        url: {type: string, example: "https://sims.example.com/v1/shared/gear/KEY/index.html", description: "The whole link, if the cluster has a public URL"}

    Queue:
      type: object
      required: [time, paused, slots, busy_slots, pending_chunks, nodes_needed, tiers]
      properties:
        time: {type: string, format: date-time, description: When the figures were taken}
        paused: {type: boolean}
        slots: {type: integer}
        busy_slots: {type: integer}
        pending_chunks: {type: integer, description: Those that wait for a slot in Nomad}
        nodes_needed: {type: integer, description: The nodes that would meet the tiers' goals}
        tiers: {type: array, items: {$ref: "#/components/schemas/TierQueue"}}
        set_aside: {type: array, items: {$ref: "#/components/schemas/SetAsideNode"}, description: "Nodes that get no work, because work fails on them. They are not among the `slots`"}
        alarms: {type: array, items: {type: string}, description: Why no sim can run until an operator acts}

    SetAsideNode:
      type: object
      required: [id, name, job, since, reason]
      properties:
        id: {type: string, description: The node's ID in Nomad}
        name: {type: string}
        job: {type: string, description: The chunk job that holds the node's slot}
        since: {type: string, format: date-time}
        reason: {type: string, example: SimC does not start}
        detail: {type: string, description: "The failure's message. Only an operator is given it"}

    TierQueue:
      type: object
      required: [name, waiting, running, busy_slots, backlog_seconds, start_goal_seconds, longest_wait_seconds, expected_wait_seconds]
      properties:
        name: {type: string}
        waiting: {type: integer, description: Sims that have not started}
        running: {type: integer, description: Sims that have}
        busy_slots: {type: integer}
        backlog_seconds: {type: number, description: "The work left, in seconds of one slot"}
        start_goal_seconds: {type: number}
        longest_wait_seconds: {type: number, description: How long the oldest waiting sim has waited}
        expected_wait_seconds: {type: number, description: How long it is until the last one starts}

    QueueUsers:
      type: object
      required: [users, total]
      properties:
        users: {type: array, maxItems: 20, items: {$ref: "#/components/schemas/UserQueue"}, description: "By busy slots, then by backlog"}
        total: {type: integer, description: The rows that the caller would get without that bound}

    UserQueue:
      type: object
      description: One user's live sims in one tier
      required: [user, tier, waiting, running, busy_slots, backlog_seconds]
      properties:
        user: {type: string}
        tier: {type: string}
        waiting: {type: integer, description: Sims that have not started}
        running: {type: integer, description: Sims that have}
        busy_slots: {type: integer}
        backlog_seconds: {type: number, description: "The work left, in seconds of one slot"}

    Settings:
      type: object
      required: [hcl]
      properties:
        hcl: {type: string}

    Health:
      type: object
      required: [leader, slots]
      properties:
        leader: {type: string, description: Its base URL}
        slots: {type: integer}
        troubles: {type: array, items: {type: string}, description: "The services whose calls have just failed. Only an operator is given the errors"}

    Progress:
      type: object
      required: [baseline, sets, seconds]
      properties:
        node: {type: string}
        baseline: {type: number, minimum: 0, description: The finished part of the baseline}
        sets: {type: number, minimum: 0, description: "The finished sets, with a part of those under way"}
        seconds: {type: number, minimum: 0, description: "SimC's time so far, without its start-up"}
        runs_per_set: {type: number, minimum: 0, description: "The mean number of SimC runs that a set is divided into, if any is divided"}
        log: {type: string, description: The end of SimC's output}
        uploaded: {type: boolean, description: The result is in S3}
        renew: {type: boolean, description: Asks for a new `drop`}
        refused: {type: boolean, description: "S3 has refused a URL. Asks for new `downloads` and a new `drop`"}
        failed_runs: {type: integer, description: "With `uploaded`, offers to hold the slot. It counts the failed run, and the checks that have failed since"}
        s3_error: {type: string, description: Why a download or an upload is overdue}

    Directive:
      type: object
      properties:
        stop: {type: boolean, description: Save the finished sets and end}
        hold: {type: boolean, description: "Keep the slot, and repeat the run as a check"}
        drop: {$ref: "#/components/schemas/Drop"}
        downloads: {$ref: "#/components/schemas/Downloads"}

    Downloads:
      type: object
      description: New URLs for a worker that S3 has refused. Left out while S3 refuses the dispatcher too
      required: [input_url]
      properties:
        input_url: {type: string, description: Presigned for GET}
        engine_url: {type: string, description: "Presigned for GET, if the sim is pinned to an engine"}

    Drop:
      type: object
      description: Where a worker puts its result
      required: [url, renew_after]
      properties:
        url: {type: string, description: Presigned for PUT}
        renew_after: {type: string, format: date-time}
