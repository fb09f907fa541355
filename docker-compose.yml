# With no settings this is the demo: a lender and a shop with synthetic data, who trust each other unasked.
# A real organisation runs `active` or `passive`, which share no image, volume or network with the demo.
# docs/deployment.md has the steps.

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  logging: {driver: local} # rotates; a service logs each request

x-service: &service
  <<: *confined
  restart: unless-stopped
  stop_grace_period: 30s # a service drains for up to 20
  healthcheck:
    test: [CMD, hedgerow, status]
    interval: 10s
    timeout: 10s
    start_period: 2m

x-demo-service: &demo-service
  <<: *service
  scale: ${HEDGEROW_DEMO:-1}

x-demo-step: &demo-step
  <<: *confined
  scale: ${HEDGEROW_DEMO:-1}
  network_mode: none

x-organisation: &organisation
  <<: *service
  build: &build
    context: .
    target: product
    args: {CPU: "${HEDGEROW_CPU:-generic}"}
  networks: [organisation]
  volumes:
    - organisation:/hedgerow
    - type: bind
      source: ${HEDGEROW_DATA:-./data}
      target: /data
      read_only: true
      bind: {create_host_path: false}

services:
  # A real deployment

  active:
    <<: *organisation
    profiles: [active]
    ports:
      - ${HEDGEROW_BIND:-127.0.0.1}:${HEDGEROW_PORT:-7000}:7000
      - ${HEDGEROW_METRICS_BIND:-127.0.0.1}:${HEDGEROW_METRICS_PORT:-7100}:7100

  passive:
    <<: *organisation
    profiles: [passive]
    ports:
      - ${HEDGEROW_BIND:-127.0.0.1}:${HEDGEROW_PORT:-7001}:7001
      - ${HEDGEROW_METRICS_BIND:-127.0.0.1}:${HEDGEROW_METRICS_PORT:-7101}:7101

  # The demo

  lender:
    <<: *demo-service
    build: &lender-build {<<: *build, target: demo-lender}
    volumes: ["demo-lender:/hedgerow"]
    networks: [demo-lender, demo-link]
    ports: ["127.0.0.1:${HEDGEROW_PORT:-7000}:7000"]
    depends_on:
      lender-trust: {condition: service_completed_successfully}

  shop:
    <<: *demo-service
    build: &shop-build {<<: *build, target: demo-shop}
    volumes: ["demo-shop:/hedgerow"]
    networks: [demo-shop, demo-link]
    depends_on:
      shop-init: {condition: service_completed_successfully}

  lender-init:
    <<: *demo-step
    build: *lender-build
    command: [make-home]
    volumes: ["demo-lender:/hedgerow", "demo-certificates:/certificates"]

  shop-init:
    <<: *demo-step
    build: *shop-build
    command: [make-home-and-trust]
    volumes: ["demo-shop:/hedgerow", "demo-certificates:/certificates"]
    depends_on:
      lender-init: {condition: service_completed_successfully}

  lender-trust:
    <<: *demo-step
    build: *lender-build
    command: [hedgerow, peer, add, /certificates/shop.pem, --address, "shop:7001", --replace]
    volumes: ["demo-lender:/hedgerow", "demo-certificates:/certificates:ro"]
    depends_on:
      shop-init: {condition: service_completed_successfully}

networks:
  organisation:
  demo-lender:
  demo-shop:
  demo-link: {internal: true}

volumes:
  # External, so that `down --volumes` cannot delete an organisation's keys and models.
  organisation: {external: true, name: "${COMPOSE_PROJECT_NAME}"}
  demo-lender:
  demo-shop:
  demo-certificates:
