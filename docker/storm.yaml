storm.zookeeper.servers: [zookeeper]
nimbus.seeds: [nimbus]
storm.local.dir: /data
storm.log.dir: /logs
storm.log4j2.conf.dir: /conf/log4j2
supervisor.slots.ports: [6700, 6701]
# Notice a lost worker, and finish a submission, in seconds.
nimbus.monitor.freq.secs: 2
supervisor.monitor.frequency.secs: 1
executor.metrics.frequency.secs: 2
