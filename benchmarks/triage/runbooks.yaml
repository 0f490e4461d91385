# An on-call copilot's runbooks, and ways of asking for each. All of it is model-written.
rollback:
  page: To roll back a deploy, run shipctl rollback with the service name. It restores the previous image within two minutes.
  asks:
    - how do I roll back a deploy
    - "{service} is broken after the last push; how to revert?"
    - need to undo the deploy of {service}
    - rollback procedure for {service}?
    - what command goes back to the previous image
    - bad release on {service} - how do I back it out
disk:
  page: When a node's disk is over 90% full, prune old images with nodectl prune and rotate the logs. Grow the volume only if that frees too little.
  asks:
    - disk is full on the {service} node
    - what to do about a disk usage alert?
    - node at 95% disk what now
    - how do I free up space on a node
    - no space left on device in {service}
    - should I grow the volume or prune
memory:
  page: A pod that is OOMKilled has exceeded its memory limit. Raise the limit in the service's values file, and take a heap dump if it keeps growing.
  asks:
    - "{service} pods keep getting OOMKilled"
    - how do I raise a memory limit?
    - pod ran out of memory what should I do
    - looks like a memory leak in {service}
    - what does OOMKilled mean
    - how to take a heap dump of a growing pod
incident:
  page: Declare an incident with the /incident command in chat. The first responder is the incident commander until they hand over.
  asks:
    - how do I declare an incident
    - who is the incident commander?
    - "{service} is down for customers; how do I open an incident"
    - what's the command to start an incident
    - who leads an outage
    - how to hand over incident command
flags:
  page: Turn a feature flag off in the Flagboard console. The change reaches every service within 30 seconds and needs no deploy.
  asks:
    - how do I turn off a feature flag
    - does a flag change need a deploy?
    - kill switch for the new feature in {service}?
    - how fast do flag changes propagate
    - where do I toggle flags
    - disable an experiment flag in {service}
dns:
  page: DNS records live in the infra repository and are applied by Terraform. The default TTL is 300 seconds.
  asks:
    - how do I change a DNS record
    - what's our default DNS TTL?
    - where are the DNS zones kept
    - add a CNAME for {service}
    - how long until a DNS change takes effect
    - point a subdomain at {service}
scaling:
  page: Scale a service with shipctl scale and the number of replicas. The autoscaler takes over again after one hour.
  asks:
    - how do I scale up {service}
    - need more replicas for {service}
    - will the autoscaler undo my manual scaling?
    - traffic spike - add capacity to {service}
    - command to change the replica count
    - scale {service} down to two pods
rota:
  page: The on-call rota changes every Monday at 09:00 UTC. Swap a shift by editing the Rota spreadsheet.
  asks:
    - when does the on-call rota change
    - how do I swap my on-call shift?
    - I can't be on call next week how do I swap
    - what time is on-call handover
    - where do I edit the on-call schedule
    - trade a pager shift with a colleague
certificates:
  page: TLS certificates are renewed by cert-manager 30 days before expiry. Force a renewal with cmctl renew.
  asks:
    - TLS cert for {service} expires tomorrow
    - how do I renew a certificate?
    - browser says the SSL certificate has expired
    - force a cert renewal for {service}
    - who rotates our HTTPS certs
    - x509 certificate expired error in {service}
kafka:
  page: When Kafka consumer lag grows, add consumers up to the number of partitions. Reset offsets only with the owner's approval.
  asks:
    - kafka consumer lag is growing on {service}
    - how do I reset consumer offsets?
    - "{service} is falling behind on its kafka topic"
    - should I add partitions or consumers
    - consumer group keeps rebalancing
    - messages piling up in kafka what do I do
backups:
  page: 数据库每天凌晨两点自动备份，保留十四天。恢复备份请使用 dbctl restore 命令。
  asks:
    - 数据库备份怎么恢复？
    - 备份保留多少天？
    - 误删了数据，如何从备份恢复数据库
    - 数据库什么时候自动备份
    - 恢复昨天的备份用什么命令
    - 数据库的备份在哪里
access:
  page: 生产环境权限需要在工单系统申请，由团队负责人审批，有效期八小时。
  asks:
    - 怎么申请生产环境权限？
    - 生产权限由谁审批
    - 生产环境权限有效期多久？
    - 我没有生产环境的权限怎么办
    - 权限申请在哪个系统提交
    - 生产权限过期了如何重新申请
