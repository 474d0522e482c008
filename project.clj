;; `sparse submit` builds its jar with this. The topology has no JVM code, so it has no dependencies.
(defproject topicstorm "0.2.0"
  :resource-paths ["_resources"]
  :source-paths []
  :target-path "_build"
  :min-lein-version "2.0.0")
