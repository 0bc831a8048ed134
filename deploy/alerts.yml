# Prometheus rules for the services and for Golems. docs/operations.md says what to do about each.
# They take the services to be scraped under job names that begin with "bardo".
groups:
  - name: services
    rules:
      - alert: BardoInstanceDown
        expr: up{job=~"bardo.*"} == 0
        for: 2m
        labels: { severity: page }
      - alert: BardoDatabaseDown
        expr: bardo_database_up == 0
        for: 1m
        labels: { severity: page }
      - alert: BardoChainSilent
        expr: bardo_chain_silence_seconds > 120
        labels: { severity: page }
      - alert: BardoGasEmpty
        expr: bardo_gas_empty == 1
        labels: { severity: page }
      - alert: BardoGasLow
        expr: bardo_gas_ether < 0.002
        for: 5m
        labels: { severity: page }
      - alert: BardoRequestsFailing
        expr: >
          sum by (job) (rate(bardo_http_request_seconds_count{status=~"5.."}[5m]))
          > 0.05 * sum by (job) (rate(bardo_http_request_seconds_count[5m]))
        for: 10m
        labels: { severity: ticket }
      - alert: BardoStyxNearlyFull
        expr: bardo_styx_connections > 0.85 * bardo_styx_connections_limit
        for: 15m
        labels: { severity: ticket }

  - name: compute
    rules:
      - alert: BardoNoLeader
        expr: max by (job) (bardo_compute_leader) == 0
        for: 1m
        labels: { severity: page }
      - alert: BardoLedgerBehind
        expr: bardo_compute_ledger_lag_seconds > 300
        for: 2m
        labels: { severity: page }
      - alert: BardoPaymentStuck
        expr: bardo_compute_open_payment_seconds > 180
        labels: { severity: page }
      - alert: BardoRefundStuck
        expr: bardo_compute_open_payouts > 0
        for: 15m
        labels: { severity: page }
      - alert: BardoGolemsSilent
        expr: bardo_compute_golems_silent > 0
        for: 5m
        labels: { severity: page }
      - alert: BardoGolemsOverdue
        expr: bardo_compute_golems_overdue > 0
        for: 5m
        labels: { severity: ticket }
      - alert: BardoComputeNearlyFull
        expr: sum without (status) (bardo_compute_golems) > 0.85 * bardo_compute_golems_limit
        for: 15m
        labels: { severity: ticket }

  - name: golems
    rules:
      - alert: GolemStopped
        expr: time() - bardo_golem_heard_timestamp_seconds > 2 * bardo_golem_tick_seconds + 120 and bardo_golem_alive == 1
        labels: { severity: page }
      - alert: GolemDead
        expr: bardo_golem_alive == 0
        for: 1m
        labels: { severity: page }
      - alert: GolemInTrouble
        expr: bardo_golem_alerts > 0 or bardo_golem_halted == 1
        for: 10m
        labels: { severity: ticket }
      - alert: GolemGrantEnding
        expr: bardo_golem_grant_ends_timestamp_seconds - time() < 86400 and bardo_golem_alive == 1
        labels: { severity: ticket }
