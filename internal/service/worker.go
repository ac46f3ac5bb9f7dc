package service

var pawlEngine engine
