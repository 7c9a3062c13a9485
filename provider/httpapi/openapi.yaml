openapi: 3.0.3
info:
  title: OddCI station
  version: "1"
  description: >
    Instances, jobs, boxes and accounts of a running station. Answers may gain keys within
    this version; requests with an unknown key are refused. What belongs to another account
    is not found, except by an admin. `x-role` is the role that an operation needs.
security:
  - token: []
  - session: []

paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the station is ready
      security: []
      responses:
        "200": {description: It is., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Sums for Prometheus
      security: []
      responses:
        "200": {description: The text format., content: {text/plain: {schema: {type: string}}}}
  /api/v1/openapi.yaml:
    get:
      operationId: document
      summary: This document
      security: []
      responses:
        "200": {description: It., content: {application/yaml: {}}}

  /api/v1/overview:
    get:
      operationId: overview
      summary: The audience by state, and what is on air
      responses:
        "200": {description: Now., content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/history:
    get:
      operationId: history
      summary: A sample a second, of the last ten minutes
      parameters:
        - {name: after, in: query, description: The time of the last sample that the caller has., schema: {$ref: "#/components/schemas/Time"}}
      responses:
        "200":
          description: The oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [samples]
                properties:
                  samples: {type: array, maxItems: 600, items: {$ref: "#/components/schemas/Sample"}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/blobs:
    post:
      operationId: upload
      summary: Store a program, common data or an input
      description: A blob that no job or instance names is deleted after an hour.
      x-role: client
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "201":
          description: It is stored.
          content:
            application/json:
              schema:
                type: object
                required: [digest, size]
                properties:
                  digest: {$ref: "#/components/schemas/Digest"}
                  size: {type: integer, format: int64}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/images:
    post:
      operationId: uploadImage
      summary: Store a file that oddci pack wrote
      description: Its parts become blobs. The answer is the image to give a job or an instance.
      x-role: client
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "201":
          description: It is stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/Image"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/blobs/{digest}:
    parameters:
      - {name: digest, in: path, required: true, schema: {$ref: "#/components/schemas/Digest"}}
    head:
      operationId: findBlob
      summary: Whether an upload can be skipped
      x-role: client
      responses:
        "200": {description: The blob is stored for at least another hour. Content-Length is its size.}
        default: {description: It is not.}
    get:
      operationId: download
      summary: A blob
      x-role: client
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/instances:
    post:
      operationId: createInstance
      summary: Put an image on air and wake boxes for it
      x-role: client
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/InstanceRequest"}}}}
      responses:
        "201": {$ref: "#/components/responses/Instance"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listInstances
      summary: The instances, the oldest first
      x-role: client
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [instances]
                properties:
                  instances: {type: array, maxItems: 255, items: {$ref: "#/components/schemas/Instance"}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instances/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: showInstance
      summary: An instance
      x-role: client
      responses:
        "200": {$ref: "#/components/responses/Instance"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: resizeInstance
      summary: Grow or shrink a provisioned instance
      x-role: client
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [size], properties: {size: {type: integer, minimum: 0}}}}}
      responses: &acknowledged
        "204": {description: "Done, and durable."}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: releaseInstance
      summary: Dismantle a provisioned instance, which is listed until its boxes have left
      x-role: client
      responses: *acknowledged

  /api/v1/job-files:
    post:
      operationId: readJobFile
      summary: Parse a job file, and store nothing
      description: The caller uploads what the paths name, puts the digests into the spec, and submits that.
      x-role: client
      parameters:
        - {name: name, in: query, description: "The file's name, for messages and as the job's default name.", schema: {type: string, default: job.yaml}}
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "200":
          description: It is in order.
          content:
            application/json:
              schema:
                type: object
                required: [spec, paths]
                properties:
                  spec: {$ref: "#/components/schemas/JobSpec"}
                  paths:
                    type: array
                    description: What each block names, as the file spells it.
                    items:
                      type: object
                      properties:
                        image: {$ref: "#/components/schemas/Strings"}
                        with: {$ref: "#/components/schemas/Strings"}
                        roots: {$ref: "#/components/schemas/Strings"}
                        inputs: {$ref: "#/components/schemas/Strings"}
                        data: {type: string}
                        hidden: {type: boolean, description: The data includes hidden files.}
                        pre: &step {type: array, description: A program and its arguments., items: {type: string}}
                        post: *step
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs:
    post:
      operationId: submitJob
      summary: Start a job whose blobs are uploaded
      x-role: client
      parameters:
        - name: Idempotency-Key
          in: header
          description: While the account has a job with this key, the same spec gets that job again, and another spec gets 400.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/JobSpec"}}}}
      responses:
        "201":
          description: The job is durable.
          content: {application/json: {schema: {type: object, required: [job], properties: {job: {$ref: "#/components/schemas/ID"}}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listJobs
      summary: The jobs, the newest first, without blocks, failures and lists of boxes
      x-role: client
      parameters:
        - {$ref: "#/components/parameters/after"}
        - {$ref: "#/components/parameters/limit"}
        - {name: state, in: query, schema: {type: string, enum: [running, done, failed, cancelled]}}
        - {name: name, in: query, description: "A part of the name, in any letter case.", schema: {type: string}}
        - {name: owner, in: query, schema: {type: string}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: showJob
      summary: How a job stands
      x-role: client
      parameters:
        - {name: wait, in: query, description: "Seconds to hold the answer back, while the job runs.", schema: {type: integer, minimum: 0, maximum: 60}}
      responses:
        "200": {description: The job., content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteJob
      summary: Remove a job that is not running, and the blobs that only it needs
      x-role: client
      responses: *acknowledged
  /api/v1/jobs/{id}/spec:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: showSpec
      summary: What was submitted
      x-role: client
      responses:
        "200": {description: The spec., content: {application/json: {schema: {$ref: "#/components/schemas/JobSpec"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{id}/output:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: output
      summary: The output of a job, or of one block
      description: A job that is not done gets 409, unless partial is true. A failure on the way breaks the connection.
      x-role: client
      parameters:
        - {name: block, in: query, description: "By default the blocks without children.", schema: {type: string}}
        - {name: partial, in: query, description: "Of a block that is not done, take the finished results, in order.", schema: {type: boolean, default: false}}
        - {name: follow, in: query, description: "Send results in order as they finish, until the job stops. Its status then says whether the output is whole.", schema: {type: boolean, default: false}}
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{id}/files:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: files
      summary: The tasks' output files, as a tar archive
      description: >-
        A file is TASK/NAME or, if the job has several blocks and none is chosen, BLOCK/TASK/NAME.
        A job that is not done gets 409, unless partial is true.
      x-role: client
      parameters:
        - {name: block, in: query, description: Only this block's., schema: {type: string}}
        - {name: task, in: query, description: Only those of the tasks with this number., schema: {type: integer, minimum: 1}}
        - {name: partial, in: query, description: "Of a job that is not done, take those of the finished tasks.", schema: {type: boolean, default: false}}
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{id}/log:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: log
      summary: The finished and failed tasks, with their stderr
      x-role: client
      parameters:
        - {name: block, in: query, description: Only this block's., schema: {type: string}}
        - {name: task, in: query, description: Only those with this number., schema: {type: integer, minimum: 1}}
      responses:
        "200": {description: A task a line., content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/Task"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: cancelJob
      summary: Stop a job and keep its results
      x-role: client
      responses: *acknowledged
  /api/v1/jobs/{id}/resume:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: resumeJob
      summary: Run what is unfinished, and what a change reaches
      x-role: client
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                spec: {$ref: "#/components/schemas/JobSpec"}
                from: {type: string, description: This block and all after it run afresh.}
      responses: *acknowledged

  /api/v1/boxes:
    get:
      operationId: listBoxes
      summary: The audience by id; for a host, its own boxes
      x-role: host
      parameters:
        - {$ref: "#/components/parameters/after"}
        - {$ref: "#/components/parameters/limit"}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/BoxState"}}
        - {name: instance, in: query, schema: {$ref: "#/components/schemas/ID"}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [boxes, total]
                properties:
                  boxes: {type: array, items: {$ref: "#/components/schemas/Box"}}
                  total: {type: integer, description: On all pages.}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/boxes/{box}:
    parameters: [{$ref: "#/components/parameters/box"}]
    get:
      operationId: showBox
      summary: A box that is in the audience, has an owner or is banned
      x-role: host
      responses:
        "200": {description: The box., content: {application/json: {schema: {$ref: "#/components/schemas/Box"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/boxes/{box}/ban:
    parameters: [{$ref: "#/components/parameters/box"}]
    put:
      operationId: ban
      summary: Shut a box out
      x-role: admin
      responses: *acknowledged
    delete:
      operationId: unban
      summary: Lift a ban, if there is one
      x-role: admin
      responses: *acknowledged
  /api/v1/cells/{shards}:
    parameters: [{$ref: "#/components/parameters/shards"}]
    delete:
      operationId: removeCell
      summary: Drain a cell, forget it and void its token
      x-role: admin
      responses: *acknowledged
  /api/v1/cells/{shards}/token:
    parameters: [{$ref: "#/components/parameters/shards"}]
    post:
      operationId: cellToken
      summary: The token that admits the cell of these shards
      x-role: admin
      responses:
        "200": {description: The same until the cell is removed., content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/cells/{shards}/drain:
    parameters: [{$ref: "#/components/parameters/shards"}]
    put:
      operationId: drainCell
      summary: Move a cell's boxes to the next wider cell, or out of their instances
      x-role: admin
      responses: *acknowledged
    delete:
      operationId: resumeCell
      summary: Let a drained cell serve again
      x-role: admin
      responses: *acknowledged
  /api/v1/bans:
    get:
      operationId: listBans
      summary: The banned boxes, by id
      x-role: admin
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema: {type: object, required: [boxes], properties: {boxes: {type: array, items: {$ref: "#/components/schemas/BoxID"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/select:
    post:
      operationId: select
      summary: Find the weakest boxes that meet a requirement, and wake none
      x-role: client
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}}
      responses:
        "200": {description: What was found., content: {application/json: {schema: {$ref: "#/components/schemas/Selection"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/session:
    post:
      operationId: signIn
      summary: Get a session cookie, for a name and password or for a token
      security: []
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {name: {type: string}, password: {type: string}, token: {type: string}}}}}
      responses: &standing
        "200": {description: "The account, with its usage.", content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: self
      summary: The caller's account
      responses: *standing
    delete:
      operationId: signOut
      summary: End the cookie's session
      security: []
      responses: *acknowledged
  /api/v1/registration:
    get:
      operationId: showRegistration
      summary: Whether anyone may make an account
      security: []
      responses: &registration
        "200": {description: Whether it is open., content: {application/json: {schema: {$ref: "#/components/schemas/Registration"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: setRegistration
      summary: Open or close registration
      x-role: admin
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Registration"}}}}
      responses: *registration
    post:
      operationId: register
      summary: Make an account with a password and the roles client or host, while registration is open
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewAccount"}}}}
      responses: &issued
        "201": {description: "The account's token, which is shown only now.", content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/accounts:
    post:
      operationId: addAccount
      summary: Make an account
      x-role: admin
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewAccount"}}}}
      responses: *issued
    get:
      operationId: listAccounts
      summary: The accounts by name, without their usage
      x-role: admin
      parameters:
        - {$ref: "#/components/parameters/after"}
        - {$ref: "#/components/parameters/limit"}
        - {name: name, in: query, description: Only names that contain this., schema: {type: string}}
        - {name: only, in: query, description: "Only accounts with this role, or disabled ones.", schema: {type: string, enum: [admin, client, host, disabled]}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [accounts, default_quota]
                properties:
                  accounts: {type: array, items: {$ref: "#/components/schemas/Account"}}
                  default_quota: {$ref: "#/components/schemas/Resources"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/accounts/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: showAccount
      summary: An account
      responses: *standing
    patch:
      operationId: changeAccount
      summary: Change one's own password or, as an admin, anything
      description: Disabling an account, or removing its host role, disconnects its boxes. A new password ends its sessions, and the caller's cookie is replaced.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/AccountChange"}}}}
      responses: *standing
    delete:
      operationId: deleteAccount
      summary: Remove an account that has no job or instance, and disconnect its boxes
      description: Its credit passes to the account admin.
      x-role: admin
      responses: *acknowledged
  /api/v1/accounts/{name}/token:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: renewToken
      summary: Replace an account's token
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {password: {type: string, description: Needed in a session that is not an admin's.}}}
      responses: *issued
  /api/v1/accounts/{name}/enrolment:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: enrolment
      summary: The token that admits boxes as a host's
      responses:
        "200": {description: The same until it is renewed., content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: renewEnrolment
      summary: Replace that token, and disconnect the host's boxes
      description: An admin may do this for any account. The token admits boxes only while its account is an enabled host.
      responses:
        "201": {description: The new one., content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    session: {type: apiKey, in: cookie, name: oddci_session}

  parameters:
    id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    box: {name: box, in: path, required: true, schema: {$ref: "#/components/schemas/BoxID"}}
    shards: {name: shards, in: path, required: true, schema: {$ref: "#/components/schemas/Shards"}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    after: {name: after, in: query, allowEmptyValue: true, description: The `next` of the page before., schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}

  responses:
    Problem: {description: A refusal or a failure., content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}}
    Instance: {description: The instance., content: {application/json: {schema: {$ref: "#/components/schemas/Instance"}}}}
    Bytes: {description: The bytes., content: {application/octet-stream: {schema: {type: string, format: binary}}}}

  schemas:
    ID: {type: string, format: uuid}
    BoxID: {type: string, pattern: "^[0-9a-f]{32}$"}
    Digest: {type: string, pattern: "^[0-9a-f]{64}$", description: SHA-256.}
    Time: {type: string, format: date-time}
    Nanoseconds: {type: integer, format: int64}
    Count: {type: integer, format: int64}
    Next: {type: string, description: Missing on the last page.}
    Require: {type: string, example: "mem>=512,arch=arm64"}
    Scale: {type: object, description: The unit of each attribute that counts toward a box's strength., additionalProperties: {type: number}}
    BoxState: {type: string, enum: [idle, loading, busy, paused]}
    Fault: {type: string, description: Why the sandbox stopped a program., example: timed out}
    Strings: {type: array, items: {type: string}}
    Seed: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, description: "It decides the tasks' random numbers. A job that is submitted without one gets a new one."}
    Names: {type: object, description: "What to call programs and common data, by digest.", additionalProperties: {type: string, maxLength: 200}}
    Roles: {type: array, items: {type: string, enum: [admin, client, host]}}

    Problem:
      type: object
      required: [code, error]
      properties:
        code: {type: string, enum: [invalid, unauthorized, forbidden, quota, not_found, running, not_done, too_large, no_space, throttled, internal, unavailable]}
        error: {type: string, description: For people.}
        plain: {type: string, description: "The same without digests and advice for the command line, where it has any."}
        block: {type: string, description: The block of a job that is at fault.}

    Overview:
      type: object
      required: [audience, emulated, idle, loading, busy, paused, heartbeats, interval_seconds, settled, arriving, behind, heartbeats_waiting, heartbeats_dropped, broadcast, cells, channels]
      properties:
        audience: {type: integer}
        emulated: {type: integer, description: Of the audience.}
        idle: {type: integer}
        loading: {type: integer}
        busy: {type: integer}
        paused: {type: integer}
        heartbeats: {type: integer, format: int64, description: Since the station started.}
        interval_seconds: {type: number, description: Between one box's heartbeats.}
        settled: {type: boolean, description: "Until it is, the audience is still being counted."}
        arriving: {type: integer, description: "The estimated size of a crowd that is tuning in, with those already counted."}
        behind: {type: boolean, description: "The station is behind with heartbeats. The counts are out of date, and no box is woken."}
        heartbeats_waiting: {type: integer}
        heartbeats_dropped: {type: integer, description: Since the station started.}
        broadcast:
          type: object
          required: [bitrate, cycle_seconds, files]
          properties:
            bitrate: {type: integer, format: int64}
            cycle_seconds: {type: number}
            files:
              type: array
              description: Empty but for an admin.
              items:
                type: object
                required: [path, share, cycle_seconds]
                properties:
                  path: {type: string}
                  share: {type: number, description: Of the rate.}
                  cycle_seconds: {type: number}
        cells:
          type: array
          description: The one in the centre's own process, and then the others by their shards.
          items:
            type: object
            required: [shards, serves, addresses, health, silent_seconds, boxes, busy, load]
            properties:
              shards: {$ref: "#/components/schemas/Shards"}
              centre: {type: boolean}
              serves: {type: array, description: Those of its shards that no narrower cell serves., items: {$ref: "#/components/schemas/Shards"}}
              addresses: {type: array, items: {type: string}}
              health: {type: string, enum: [up, counting, behind, silent, lost, drained, spare]}
              silent_seconds: {type: number}
              boxes: {type: integer}
              busy: {type: integer}
              load: {type: number, description: The share of its heartbeat rate that it hears.}
        channels:
          type: array
          description: The main one first.
          items:
            type: object
            required: [name, bitrate, boxes, no_signal, dark]
            properties:
              name: {type: string}
              bitrate: {type: integer, format: int64}
              boxes: {type: integer, description: That last heard the station on it.}
              no_signal: {type: integer, description: Those of them that no longer hear it.}
              dark: {type: boolean, description: Most of them no longer hear it.}
    Shards: {type: string, description: "The first and the last, from 0 to 255, or none.", example: 0-127}
    Sample:
      type: object
      required: [time, idle, loading, busy, paused, heartbeat_rate, instances]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        idle: {type: integer}
        loading: {type: integer}
        busy: {type: integer}
        paused: {type: integer}
        heartbeat_rate: {type: number, description: Per second.}
        instances:
          type: array
          items:
            type: object
            required: [instance, requested, size, loading]
            properties:
              instance: {$ref: "#/components/schemas/ID"}
              owner: {type: string}
              requested: {type: integer}
              size: {type: integer}
              loading: {type: integer}

    Image:
      type: object
      properties:
        programs:
          type: object
          nullable: true
          description: "By platform: wasi, linux-arm64 and so on."
          additionalProperties: {$ref: "#/components/schemas/Digest"}
        data: {$ref: "#/components/schemas/Digest"}
        needs_root: {type: boolean, description: Its packed program starts others.}
        pieces:
          type: array
          description: All that the manifests of packed programs and data list, each once.
          items: {$ref: "#/components/schemas/Digest"}
      description: A program for one platform or several, and a tar archive of common data.
    InstanceRequest:
      type: object
      required: [image, size]
      properties:
        image: {$ref: "#/components/schemas/Image"}
        size: {type: integer, minimum: 1}
        require: {$ref: "#/components/schemas/Require"}
        scale: {$ref: "#/components/schemas/Scale"}
        lifetime: {$ref: "#/components/schemas/Nanoseconds"}
        owner: {type: string, description: "Ignored: it is the caller."}
        names: {$ref: "#/components/schemas/Names"}
    Instance:
      type: object
      required: [instance, image, requested, created, size, loading, leaving, suitable, released, stale]
      properties:
        instance: {$ref: "#/components/schemas/ID"}
        image: {$ref: "#/components/schemas/Image"}
        requested: {type: integer}
        require: {$ref: "#/components/schemas/Require"}
        scale: {$ref: "#/components/schemas/Scale"}
        expires: {$ref: "#/components/schemas/Time"}
        created: {$ref: "#/components/schemas/Time"}
        size: {type: integer, description: Boxes whose own heartbeat says busy.}
        loading: {type: integer}
        leaving: {type: integer}
        suitable: {type: integer, description: "Boxes of the audience that could serve, taken or not."}
        released: {type: boolean}
        stale: {type: boolean, description: "The station is behind with heartbeats, so these counts are out of date."}
        error: {type: string, description: "Why it has failed and wakes no box, and what to do."}
        owner: {type: string}
        job: {$ref: "#/components/schemas/ID"}
        jobs: {type: array, description: "The jobs that run on a provisioned instance, and fail if it is released.", items: {$ref: "#/components/schemas/ID"}}
        available: {type: integer, description: The suitable boxes that are idle.}
        waits: {type: string, description: "Why it is short of boxes, unless they are only on their way."}
        names: {$ref: "#/components/schemas/Names"}

    JobSpec:
      type: object
      required: [blocks]
      properties:
        name: {type: string}
        owner: {type: string, description: "Ignored in a request: it is the caller."}
        size: {type: integer, description: "The most boxes that the job holds. The default is 1,000, or what the quota has left."}
        instance: {$ref: "#/components/schemas/ID"}
        seed: {$ref: "#/components/schemas/Seed"}
        reuse: {type: boolean, description: Take results over from the owner's earlier jobs.}
        names: {$ref: "#/components/schemas/Names"}
        blocks: {type: array, minItems: 1, maxItems: 10000, items: {$ref: "#/components/schemas/BlockSpec"}}
        plugins:
          type: object
          description: Settings by plugin.
          additionalProperties: {type: object, nullable: true, additionalProperties: {type: string}}
    BlockSpec:
      type: object
      required: [name]
      description: A block has an input, several inputs, parameters, or blocks that it comes after.
      properties:
        name: {type: string}
        after: {$ref: "#/components/schemas/Strings"}
        input: {$ref: "#/components/schemas/Input"}
        inputs: {type: array, maxItems: 10000, description: "All of one kind, and run one after another.", items: {$ref: "#/components/schemas/Input"}}
        params: {type: array, maxItems: 64, description: "A task for each combination of values, the last varying fastest.", items: {$ref: "#/components/schemas/Param"}}
        pre: {$ref: "#/components/schemas/Step"}
        format:
          type: string
          enum: [lines, fasta, fastq, csv, tsv, raw]
          description: By default the extension of each input's name decides, and then its content. All but raw unpack gzip and zstd.
        record_start: {type: string}
        chunk: {$ref: "#/components/schemas/Count"}
        tasks: {$ref: "#/components/schemas/Count"}
        auto_chunk: {type: boolean}
        image: {$ref: "#/components/schemas/Image"}
        args:
          type: array
          items: {type: string}
          description: >-
            {NAME} is a parameter or a column, {#} the task's number, {seed} its seed, {name} its input file's name,
            and {} a file that holds its input. Doubled braces are literal.
        literal_args: {type: boolean, description: "Only {} is a placeholder."}
        env: {type: array, items: {type: string, example: LANG=C}}
        tag: {type: boolean, description: "Start each line of the output with its task's parameters, input line, file name or number, and a tab."}
        require: {$ref: "#/components/schemas/Require"}
        limits: {$ref: "#/components/schemas/Limits"}
        retries: {type: integer}
        quorum: {type: integer}
        post: {$ref: "#/components/schemas/Step"}
    Param:
      type: object
      description: Either values or a range.
      required: [name]
      properties:
        name: {type: string, example: rate}
        values: {type: array, maxItems: 100000, items: {type: string}}
        range: {type: string, description: "A..B or A..B:STEP, in exact decimals.", example: "0.1..1:0.1"}
    Input:
      type: object
      description: One of a file, a directory as a tar archive without links, and a range.
      properties:
        name: {type: string, example: reads.fastq.gz}
        file: {$ref: "#/components/schemas/Digest"}
        directory: {$ref: "#/components/schemas/Digest"}
        range:
          type: object
          required: [first, last]
          properties:
            first: {$ref: "#/components/schemas/Count"}
            last: {$ref: "#/components/schemas/Count"}
    Step:
      type: object
      description: A WASI program that runs in the station's sandbox.
      required: [program]
      properties:
        program: {$ref: "#/components/schemas/Digest"}
        args: {$ref: "#/components/schemas/Strings"}
        limits: {$ref: "#/components/schemas/Limits"}
    Limits:
      type: object
      properties:
        time: {$ref: "#/components/schemas/Nanoseconds"}
        memory: {type: integer, format: int64, description: "Bytes. If it is set, tasks go only to boxes that offer so much."}
        output: {type: integer, format: int64, description: Bytes.}

    Job:
      type: object
      required: [job, state, submitted, tasks, done, failed, resumed, running, boxes, boxes_used, makespan_seconds, tasks_per_second, stored_bytes]
      properties:
        job: {$ref: "#/components/schemas/ID"}
        name: {type: string}
        owner: {type: string}
        state: {type: string, enum: [running, done, failed, cancelled]}
        error: {type: string, description: The first failure.}
        seed: {$ref: "#/components/schemas/Seed"}
        submitted: {$ref: "#/components/schemas/Time"}
        finished: {$ref: "#/components/schemas/Time"}
        <<: &progress
          tasks: {type: integer, format: int64, description: An estimate while tasks are still being cut.}
          done: {type: integer, format: int64, description: "Durable results, with the resumed ones."}
          failed: {type: integer, format: int64, description: Out of retries.}
          resumed: {type: integer, format: int64, description: Results found in the journal.}
          running: {type: integer, format: int64, description: Leases that boxes hold.}
          retried: {type: integer, format: int64, description: Failed runs that were tried again.}
          lost: {type: integer, format: int64, description: Leases that ended with their box.}
          records: {$ref: "#/components/schemas/Count"}
          records_done: {$ref: "#/components/schemas/Count"}
          with_files: {type: integer, format: int64, description: Done tasks that wrote output files.}
        boxes: {type: integer}
        boxes_used: {type: integer, description: Over all resumptions.}
        makespan_seconds: {type: number, description: "The time that it has run, over all resumptions."}
        tasks_per_second: {type: number}
        stored_bytes: {$ref: "#/components/schemas/Count"}
        blocks: {type: array, items: {$ref: "#/components/schemas/Block"}}
        failures: {type: array, maxItems: 50, items: {$ref: "#/components/schemas/Failure"}}
        instances: {type: array, items: {$ref: "#/components/schemas/ID"}}
        use_list: {type: array, maxItems: 50, items: {$ref: "#/components/schemas/BoxStanding"}}
        ignore_list: {type: array, maxItems: 50, items: {$ref: "#/components/schemas/BoxStanding"}}
        ignored: {type: integer, description: The whole IgnoreList's length.}
    Block:
      type: object
      description: Its output is whole if its state is done. Otherwise it has partial output if done is above 0.
      required: [name, state, priority, tasks, done, failed]
      properties:
        name: {type: string}
        after: {$ref: "#/components/schemas/Strings"}
        state: {type: string, enum: [waiting, preparing, running, finishing, done, failed, cancelled]}
        priority: {type: number}
        waits: {type: string, description: "Why it, or a task of it, is not running."}
        files:
          type: object
          description: What its programs and files are called, as far as they have names.
          properties:
            programs: {$ref: "#/components/schemas/Strings"}
            data: {type: string}
            pre: {type: string}
            post: {type: string}
            inputs: {$ref: "#/components/schemas/Strings"}
        <<: *progress
    BoxStanding:
      type: object
      required: [box]
      properties:
        box: {$ref: "#/components/schemas/BoxID"}
        ignored: {type: boolean}
        max_leases: {type: integer}
        reason: {type: string}
    Failure:
      type: object
      required: [block, input, exit_code]
      properties:
        block: {type: string}
        input: {type: string, example: lines 11 to 20 of corpus.txt}
        excerpt: {type: string}
        runs: {type: integer}
        box: {$ref: "#/components/schemas/BoxID"}
        exit_code: {type: integer}
        fault: {$ref: "#/components/schemas/Fault"}
        reason: {type: string}
        stderr: {type: string, description: "As the program wrote it: show it as text."}
    Task:
      type: object
      required: [block, first, records, box, leased, elapsed, runs, exit_code]
      properties:
        block: {type: string}
        task: {type: integer, format: int64, description: "Its number in the block, from 1. Where a plugin sizes tasks, that of its first record."}
        first: {type: integer, format: int64, description: "Its first record, from 0."}
        records: {$ref: "#/components/schemas/Count"}
        box: {$ref: "#/components/schemas/BoxID"}
        leased: {$ref: "#/components/schemas/Time"}
        elapsed: {$ref: "#/components/schemas/Nanoseconds"}
        wall_time: {$ref: "#/components/schemas/Nanoseconds"}
        cpu_time: {$ref: "#/components/schemas/Nanoseconds"}
        peak_memory: {$ref: "#/components/schemas/Count"}
        input_bytes: {$ref: "#/components/schemas/Count"}
        output_bytes: {$ref: "#/components/schemas/Count"}
        runs: {type: integer}
        failed: {type: boolean}
        exit_code: {type: integer}
        fault: {$ref: "#/components/schemas/Fault"}
        reused: {type: boolean}
        input: {type: string, description: The name of the file that its first record is in.}
        params: {type: array, description: "NAME=VALUE for its parameters, or the columns that its arguments name.", items: {type: string}}
        file_bytes: {type: integer, format: int64, description: The part of output_bytes that is output files.}
        stderr: {type: string, description: "Its start and end, as the program wrote it: show it as text."}
        stderr_dropped: {type: boolean, description: "It wrote to stderr after the job had kept 16 MiB of that."}

    Box:
      type: object
      required: [id, state, attributes]
      properties:
        id: {$ref: "#/components/schemas/BoxID"}
        state: {$ref: "#/components/schemas/BoxState"}
        instance: {$ref: "#/components/schemas/ID"}
        attributes:
          type: object
          nullable: true
          description: Null for a box outside the audience.
          required: [arch, numbers]
          properties:
            arch: {type: string}
            native: {type: boolean}
            hours: {type: integer, description: Bit h is the hour from h o'clock UTC; none is always.}
            numbers: {type: object, nullable: true, additionalProperties: {type: number}}
        owner: {type: string}
        banned: {type: boolean}
    Query:
      type: object
      properties:
        require: {$ref: "#/components/schemas/Require"}
        count: {type: integer, maximum: 100000, default: 1}
        units: {$ref: "#/components/schemas/Scale"}
        primary: {type: string, default: cpu}
        idle: {type: boolean, description: Only boxes that a wakeup could reach.}
    Selection:
      type: object
      required: [outcome, boxes, slack, examined, among]
      properties:
        outcome: {type: string, enum: [exact, slack, none]}
        boxes: {type: array, nullable: true, items: {$ref: "#/components/schemas/BoxID"}}
        sum: {type: integer}
        slack: {type: integer}
        examined: {type: integer}
        discarded: {type: integer}
        nop: {$ref: "#/components/schemas/Count"}
        among: {type: integer}
        units: {$ref: "#/components/schemas/Scale"}

    Resources:
      type: object
      required: [boxes, storage_bytes]
      properties:
        boxes: {type: integer}
        storage_bytes: {$ref: "#/components/schemas/Count"}
    Account:
      type: object
      required: [name, roles, quota, created, credit]
      properties:
        name: {type: string}
        roles: {$ref: "#/components/schemas/Roles"}
        quota: {$ref: "#/components/schemas/Resources"}
        usage: {$ref: "#/components/schemas/Resources"}
        disabled: {type: boolean}
        created: {$ref: "#/components/schemas/Time"}
        credit:
          type: object
          description: In records of accepted tasks.
          required: [earned, spent, balance]
          properties:
            earned: {$ref: "#/components/schemas/Count"}
            spent: {$ref: "#/components/schemas/Count"}
            balance: {$ref: "#/components/schemas/Count"}
    NewAccount:
      type: object
      required: [name]
      properties:
        name: {type: string, description: "1 to 32 letters, digits, - and _. Case does not count."}
        <<: &settings
          roles: {$ref: "#/components/schemas/Roles"}
          password: {type: string, minLength: 8, maxLength: 256}
          quota:
            type: object
            properties:
              boxes: {type: integer, minimum: 0}
              storage_bytes: {type: integer, format: int64, minimum: 0}
          disabled: {type: boolean}
    AccountChange:
      type: object
      properties:
        <<: *settings
        old_password: {type: string, description: Needed in a session that is not an admin's.}
    Token:
      type: object
      required: [name, token]
      properties:
        name: {type: string}
        token: {type: string}
    Registration:
      type: object
      required: [open]
      properties:
        open: {type: boolean}
